"""Traces the training steps selected by `--profile_steps`."""

import contextlib

from subchar_tf.core.backend import tf
from subchar_tf.core.console import log_message


class Profiler:
    def __init__(self, log_directory: str, profiled_steps: range) -> None:
        self._log_directory, self._profiled_steps = log_directory, profiled_steps
        self._step_trace = contextlib.ExitStack()  # open for the duration of one step
        self._traced_steps: list[int] = []

    def before_update(self, step: int) -> None:
        if step not in self._profiled_steps:
            self.close()
            return
        self._step_trace.close()
        if not self._traced_steps:
            tf.profiler.experimental.start(self._log_directory)
        self._traced_steps.append(step)
        # The trace viewer groups events by these markers; `_r=1` makes each a root event.
        self._step_trace.enter_context(tf.profiler.experimental.Trace("train", step_num=step, _r=1))

    def close(self) -> None:
        """Writes the trace, even if training ends before the last of `profiled_steps`."""
        if steps := self._traced_steps:
            self._traced_steps = []
            self._step_trace.close()
            tf.profiler.experimental.stop()
            log_message(f"Profiled steps {steps[0]} to {steps[-1]} into {self._log_directory}.")
