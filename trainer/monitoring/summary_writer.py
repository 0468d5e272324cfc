"""Writes a job's TensorBoard summaries."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from typing import Any

from tensorboard.plugins.hparams import summary_v2 as hparams_summary

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.markdown import escape_markdown, format_markdown_table
from subchar_tf.inference.pipeline import Pipeline
from trainer.evaluation.validation import Sample, Validation
from trainer.monitoring.heatmap import draw_alignment
from trainer.monitoring.profiler import Profiler
from trainer.monitoring.projector import write_embeddings


def _write_session_start(step: int) -> None:
    """Makes TensorBoard discard the events that earlier runs wrote from `step` on."""
    # TensorFlow 2 has no public API for writing an event that is not a summary.
    from tensorflow.python.ops.summary_ops_v2 import import_event

    event = tf.compat.v1.Event(wall_time=time.time(), step=step, session_log={"status": "START"})
    import_event(event.SerializeToString())


class SummaryWriter:
    """Writes the summaries of a training run that starts after `step` to `job_dir`."""

    def __init__(
        self,
        job_dir: str,
        step: int,
        hyperparameters: Mapping[str, Any],
        profiled_steps: range,
        pipeline: Pipeline,
    ) -> None:
        self._directory, self._pipeline = files.join(job_dir, "tensorboard"), pipeline
        self._profiler = Profiler(self._directory, profiled_steps)
        files.remove_temporary_files(self._directory)
        with files.wrap_io_errors("write", self._directory):
            self._writer = tf.summary.create_file_writer(self._directory)
        scalar_values = {
            name: ",".join(map(str, value)) if isinstance(value, tuple | list) else value
            for name, value in hyperparameters.items()
            if value is not None
        }
        with self._record_summaries(step):
            _write_session_start(step + 1)
            hparams_summary.hparams(scalar_values, trial_id=job_dir)

    @contextlib.contextmanager
    def _record_summaries(self, step: int) -> Iterator[None]:
        """Flushes on exit, so that a killed process loses no summary older than a checkpoint."""
        with files.wrap_io_errors("write", self._directory), self._writer.as_default(step):
            yield
            self._writer.flush()

    def write_scalars(self, step: int, values: Mapping[str, float]) -> None:
        with self._record_summaries(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)

    def write_validation(self, step: int, result: Validation) -> None:
        """Writes the scores, samples and attention image of `result`, and the embeddings."""
        self.write_scalars(step, {f"dev/{name}": score for name, score in result.scores.items()})
        rows = [list(map(escape_markdown, sample)) for sample in result.samples]
        model, vocabularies = self._pipeline.model, self._pipeline.vocabularies
        with self._record_summaries(step):
            tf.summary.text("dev/samples", format_markdown_table(Sample._fields, rows))
            tf.summary.image("dev/attention", draw_alignment(result.alignment)[None])
            write_embeddings(self._directory, step, model, vocabularies)

    def before_update(self, step: int) -> None:
        with files.wrap_io_errors("write", self._directory):
            self._profiler.before_update(step)

    def close(self) -> None:
        with files.wrap_io_errors("write", self._directory):
            self._profiler.close()
            self._writer.close()
