"""Parses the logs of subchar-tf and of eole as they are written, with wall-clock times."""

import itertools
import re
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.processes import Command
from subchar_tf.core.errors import UserError

# Both trainers count target tokens without padding, with one end-of-sentence id per pair, over
# the wall-clock time since their previous log line. eole logs "source/target tok/s".
_WINDOW_PATTERN = re.compile(r"\b[Ss]tep +(\d+)[,/;].*?[ /]([\d,]+) tok(?:ens)?/s")
_CHECKPOINT_PATTERN = re.compile(r"step (\d+): dev BLEU ([\d.]+)|weights to step_(\d+)")


class Window(NamedTuple):
    """The updates between two log lines."""

    step: int
    seconds: float  # from the start of the process to the end of the window
    tokens_per_second: float


class Checkpoint(NamedTuple):
    step: int
    seconds: float  # from the start of the process
    bleu: float  # 0 if the trainer does not validate


class TrainingLog:
    def __init__(self) -> None:
        self.windows: list[Window] = []
        self.checkpoints: list[Checkpoint] = []

    def parse_line(self, line: str, seconds: float) -> None:
        if "CUDA OOM" in line:  # eole would skip the batch and continue
            raise UserError("CUDA out of memory")
        if match := _WINDOW_PATTERN.search(line):
            self.windows.append(Window(int(match[1]), seconds, float(match[2].replace(",", ""))))
        elif match := _CHECKPOINT_PATTERN.search(line):
            step, bleu = int(match[1] or match[3]), float(match[2] or 0)
            self.checkpoints.append(Checkpoint(step, seconds, bleu))

    def list_steady_speeds(self) -> list[float]:
        """Omits the first window and those below half the top speed, which include compilation."""
        speeds = [window.tokens_per_second for window in self.windows[1:]]
        return [speed for speed in speeds if speed >= max(speeds) / 2]

    def compute_step_seconds(self) -> float:
        """Returns the median duration of an update, or that of the first window if it is alone."""
        windows = self.windows if len(self.windows) > 1 else [Window(0, 0, 0), *self.windows]
        return statistics.median(
            (end.seconds - start.seconds) / (end.step - start.step)
            for start, end in itertools.pairwise(windows)
        )


def follow_training(
    command: Command, is_done: Callable[[TrainingLog], bool], timeout: float | None = None
) -> TrainingLog:
    """Runs `command` until it exits or `is_done` accepts its log."""
    log, start_time = TrainingLog(), time.perf_counter()
    with command.start(merge_stderr=True, timeout=timeout) as process:
        for line in process.read_lines():
            log.parse_line(line, time.perf_counter() - start_time)
            if is_done(log):
                break
        if not log.windows:
            raise UserError(f"The trainer logged no throughput:\n{process.output[-2000:]}")
    return log
