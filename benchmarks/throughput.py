"""Reads a trainer's throughput from its log, and stops the trainer once it is measured."""

import re
import statistics
from typing import NamedTuple

from benchmarks.processes import Command
from benchmarks.settings import LOG_INTERVAL


class TrainerSpec(NamedTuple):
    """A training command, and patterns that match its log once commas are removed."""

    name: str
    command: Command
    speed_pattern: str  # captures target `tokens`, and optionally `steps`, per second
    parameter_count_pattern: str
    precision: str = ""  # read from the log if empty
    notes: str = ""


class Throughput(NamedTuple):
    trainer: TrainerSpec
    parameter_count: int
    precision: str
    tokens_per_second: float
    steps_per_second: float  # 0 if the trainer does not log it


def measure_throughput(trainer: TrainerSpec, step_count: int) -> Throughput:
    """Times `step_count` steps after the first log interval, which includes graph tracing."""
    intervals: list[dict[str, str]] = []
    with trainer.command.start(merge_stderr=True) as process:
        while len(intervals) <= step_count // LOG_INTERVAL:
            if match := re.search(trainer.speed_pattern, process.read_line().replace(",", "")):
                intervals.append(match.groupdict())
        log = process.output.replace(",", "")
    return Throughput(
        trainer,
        int(re.findall(trainer.parameter_count_pattern, log)[0]),
        trainer.precision or re.findall(r"b?float\d\d", log)[0],
        statistics.mean(float(interval["tokens"]) for interval in intervals[1:]),
        statistics.mean(float(interval.get("steps", 0)) for interval in intervals[1:]),
    )
