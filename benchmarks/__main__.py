"""Measures subchar-tf and its peers, and prints Markdown tables. See docs/benchmark.md.

  python -m benchmarks --train_source=train.ja --train_target=train.zh \\
      --dev_source=dev.ja --dev_target=dev.zh --job_dir=runs/ja-zh [--parts=training,translation]

Run it on an idle machine. The peers are installed into .peers/ on first use.
"""

import os
import pkgutil
import signal
import subprocess
import sys

from benchmarks.report import Report
from benchmarks.settings import GPU_PARTS, BenchmarkSettings
from benchmarks.timing import time_call
from subchar_tf.core import cli
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from tfrecords_builder.flags import DATA_GROUPS, resolve_data_config

# The part NAME is the function `run_NAME` of the module NAME, unless it is listed here.
_MODULES = {"gnmt": "training", "peer_bleu": "time_to_bleu"}


def _select_gpu() -> str:
    """Returns the first visible GPU, without creating a CUDA context."""
    device = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    gpus = subprocess.getoutput("nvidia-smi -L")
    if device not in ("", "-1") and "GPU 0:" in gpus:
        log_message(f"Using CUDA device {device} of:\n{gpus}")
        return device
    raise UserError(
        f"The parts {' and '.join(GPU_PARTS)} need a GPU that nvidia-smi lists and "
        "CUDA_VISIBLE_DEVICES allows. To test the setup on the CPU, add --cpu_trial."
    )


def main(flags: cli.Flags) -> None:
    settings, data_config = BenchmarkSettings.from_flags(flags), resolve_data_config(flags)
    if not data_config.files.list_paths():
        raise UserError("Specify a corpus: --train_source and --train_target, or --train_file.")

    needs_gpu = set(settings.parts) & set(GPU_PARTS) and not settings.cpu_trial
    device = _select_gpu() if needs_gpu else "-1"
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # for this process and the CPU parts' subprocesses
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that subprocesses are killed
        signal.signal(number, lambda received, _: sys.exit(128 + received))

    from benchmarks.workspace import Workspace

    # The GPU parts use the records that `trainer.task --model=transformer_mpe` builds.
    report, gpu_data_config = Report(), resolve_data_config({"algorithm": "unigram", **flags})
    cpu_workspace = Workspace(settings, data_config, report, "-1")
    gpu_workspace = Workspace(settings, gpu_data_config, report, device)
    try:
        for part in settings.parts:
            workspace = gpu_workspace if part in GPU_PARTS else cpu_workspace
            run_part = pkgutil.resolve_name(f"benchmarks.{_MODULES.get(part, part)}:run_{part}")
            log_message(f"The part {part} took {time_call(run_part, workspace).seconds:.0f} s.")
    finally:  # print the completed measurements even if a part fails
        print(report.format_tables(), end="")


if __name__ == "__main__":
    cli.run_command(main, __doc__, BenchmarkSettings, *DATA_GROUPS)
