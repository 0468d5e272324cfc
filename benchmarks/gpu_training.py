"""Compares the training throughput on a GPU with that of eole's fastest configuration."""

import itertools
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.peers.eole import GpuConfig, build_gpu_command
from benchmarks.processes import Command, build_command
from benchmarks.report import Measurement
from benchmarks.training import MODEL
from benchmarks.training_log import TrainingLog, follow_training
from benchmarks.workspace import Workspace
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError

_WINDOW_COUNT, _MAX_WINDOW_COUNT = 7, 40
_OUR_LOG_INTERVAL, _EOLE_LOG_INTERVAL, _TRIAL_LOG_INTERVAL = 50, 20, 2


def format_task(workspace: Workspace, task: str, size: str) -> str:
    return f"{task}, `{size}`, {'CPU trial' if workspace.settings.cpu_trial else 'GPU'}"


def get_log_interval(workspace: Workspace, trainer: str) -> int:
    interval = _OUR_LOG_INTERVAL if trainer == "ours" else _EOLE_LOG_INTERVAL
    return _TRIAL_LOG_INTERVAL if workspace.settings.cpu_trial else interval


def list_eole_configs(workspace: Workspace, size: str) -> list[GpuConfig]:
    settings = workspace.settings
    choices = settings.peer_precisions, settings.peer_compile, map(int, settings.peer_batch_tokens)
    return [GpuConfig(size, *choice) for choice in itertools.product(*choices)]


def build_our_command(workspace: Workspace, size: str, directory: Path, **flags: Any) -> Command:
    flags |= {"model": MODEL, "size": size, "data_dir": workspace.prepare_dataset().directory}
    flags |= {"job_dir": directory / "job", "log_every": get_log_interval(workspace, "ours")}
    return build_command("trainer.task", **flags)._replace(environment=workspace.device_environment)


def _has_enough_windows(log: TrainingLog) -> bool:
    return len(log.list_steady_speeds()) >= _WINDOW_COUNT


def _measure_trainer(workspace: Workspace, size: str, peer: GpuConfig | None) -> Measurement | None:
    """Times eole with the configuration `peer`, or else subchar-tf. Returns None on failure."""
    task, name = format_task(workspace, "Training", size), str(peer or "subchar-tf")
    interval = get_log_interval(workspace, "eole" if peer else "ours")
    steps = interval * _MAX_WINDOW_COUNT
    with tempfile.TemporaryDirectory() as directory:
        if peer:
            command = build_gpu_command(workspace, peer, Path(directory), steps, interval)
        else:
            flags = {"train_steps": steps, "validate_every": steps}
            command = build_our_command(workspace, size, Path(directory), **flags)
        try:
            log = follow_training(command, _has_enough_windows, workspace.settings.trainer_timeout)
        except UserError as error:
            log_message(str(error))
            workspace.report.add_failure(task, name, str(error).strip().splitlines()[-1][:200])
            return None
    log_message(f"Tokens/s by window: {[round(row.tokens_per_second) for row in log.windows]}")
    speeds, first_window = log.list_steady_speeds(), log.windows[0]
    notes = (
        f"median of {len(speeds)} windows; {1000 * log.compute_step_seconds():.1f} ms per step; "
    )
    notes += f"{first_window.seconds:.0f} s from process start to step {first_window.step}"
    speed, precision = statistics.median(speeds), peer.precision if peer else ""
    return workspace.report.add(Measurement(task, name, speed, "tokens/s", precision, notes))


def run_gpu_training(workspace: Workspace) -> None:
    trainers = workspace.settings.trainers
    for size in workspace.settings.sizes:
        result = _measure_trainer(workspace, size, None) if "ours" in trainers else None
        peers = list_eole_configs(workspace, size) if "eole" in trainers else []
        baselines = [row for peer in peers if (row := _measure_trainer(workspace, size, peer))]
        if result and baselines:
            workspace.report.compare(result, max(baselines, key=lambda baseline: baseline.value))
