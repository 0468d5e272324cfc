"""Measures latencies: the start-up of commands, a validation and an export."""

import sys
import tempfile

from benchmarks.backends import BEAM_SIZE
from benchmarks.processes import Command, build_command
from benchmarks.report import SECONDS, Measurement
from benchmarks.timing import time_call
from benchmarks.workspace import Workspace
from subchar_tf.translator import Translator
from trainer.evaluation.validation import Validator

_TRAINER_MODULES = ("trainer.task", "trainer.translate", "trainer.evaluate")
_MODULES = (*_TRAINER_MODULES, "tfrecords_builder", "export", "export.serve", "subchar_tf")
_REPEAT_COUNT = 3  # the minimum is reported, because the first run may read from a cold disk


def _time_to_exit(command: Command, line: str) -> float:
    return min(time_call(command.run, [line]).seconds for _ in range(_REPEAT_COUNT))


def _time_to_first_line(command: Command, line: str = "") -> float:
    durations = []
    for _ in range(_REPEAT_COUNT):
        with command.start() as process:
            durations.append(time_call(process.send_request, line).seconds)
    return min(durations)


def run_startup(workspace: Workspace) -> None:
    job_dir, line = workspace.settings.job_dir, workspace.source_sentences[0]

    def add_duration(task: str, name: str, seconds: float, notes: str = "") -> Measurement:
        return workspace.report.add(Measurement(task, name, seconds, SECONDS, notes=notes))

    durations = {name: _time_to_exit(build_command(name, "--help"), line) for name in _MODULES}
    slowest = max(durations, key=durations.__getitem__)
    add_duration("`--help`, the slowest command", f"`{slowest}`", durations[slowest])
    seconds = _time_to_exit(build_command("subchar_tf", "decompose"), line)
    add_duration("`decompose`, one line", "`subchar_tf`", seconds)

    task = "Start to first line"
    seconds = _time_to_first_line(build_command("trainer.translate", model_dir=job_dir), line)
    result = add_duration(task, "`trainer.translate`", seconds, f"beam {BEAM_SIZE}")
    seconds = _time_to_first_line(Command([sys.executable, "-uc", "import tensorflow; print()"]))
    workspace.report.compare(result, add_duration(task, "`import tensorflow`", seconds))

    validate = Validator(Translator.load(job_dir).pipeline, workspace.prepare_dataset())
    task = f"Validation on {len(workspace.dev_texts[0]):,} pairs"
    for name in ("first", "later"):
        add_duration(task, name, time_call(validate).seconds)
    with tempfile.TemporaryDirectory() as directory:
        timing = time_call(workspace.build_export_command(job_dir, BEAM_SIZE, directory).run)
    add_duration("Export", "`export`", timing.seconds, "the whole command")
