"""A task's weights, optimizer and training state, with their checkpoints."""

import dataclasses
import time

from subchar_tf.core.backend import tf
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.job.checkpoints import CheckpointStore, assign_weights
from trainer.config.job_config import JobConfig
from trainer.engine.device_input import prefetch_updates
from trainer.engine.distribution import Cluster
from trainer.engine.input_pipeline import BatchStream
from trainer.engine.metrics_accumulator import MetricsAccumulator, measure_peak_flops
from trainer.engine.optimizer import Optimizer
from trainer.engine.schedule import OptimizerState, TrainingState, compute_progress
from trainer.engine.task import TrainingTask
from trainer.engine.train_step import StepState, TrainStep

_MAX_CONSECUTIVE_SKIPS = 50
_MAX_SPLIT_COUNT = 64
_CLOCK_RESOLUTION = 1e-3  # of --max_minutes


class Trainer:
    """Starts from the job's latest checkpoint, if it has one."""

    def __init__(self, config: JobConfig, cluster: Cluster, task: TrainingTask) -> None:
        self.config, self.cluster, self.task = config, cluster, task
        settings, device = config.training, config.device
        self._stream = BatchStream(config.dataset, settings, device.packs_rows, task.pools_source)
        weights, self._objective = task.model.get_named_variables(), task.build_objective()
        with cluster.strategy.scope():
            optimizer = Optimizer(weights, task.model.get_muon_names(), settings, device.precision)
        self._variables = weights | optimizer.slots | optimizer.averages
        self._checkpoints = CheckpointStore(config.job.job_dir)
        self.state = self._restore_or_initialize(optimizer)
        self.state.keep_checkpoints = config.monitoring.keep_checkpoints
        self._step = TrainStep(
            cluster.strategy, optimizer, self._objective, settings, config.limits, device
        )
        self._split_count, self._device_minutes = 1, 0.0
        self._start_time: float | None = None  # of the updates since the last synchronization
        self._start_prefetching()
        self.reset_metrics()

    def _restore_or_initialize(self, optimizer: Optimizer) -> TrainingState:
        store, state, averages = self._checkpoints, TrainingState(), {}
        if steps := store.list_steps():
            variables = {**optimizer.variables, **optimizer.slots}
            assign_weights(variables, store.read_weights(steps[-1], variables))
            state = TrainingState.from_saved(store.read_state(steps[-1]), store.directory)
            if optimizer.averages:
                averages = store.read_moving_averages(steps[-1], optimizer.variables)
        else:
            self.task.initialize_weights()
        average_variables = dict(zip(optimizer.variables, optimizer.averages.values()))
        assign_weights(average_variables, averages or optimizer.variables)
        return state

    def _start_prefetching(self) -> None:
        state, accumulate = self.state, self.config.training.accumulate
        stream, start = self._stream.iterate(state.position), (state.step, state.passes)
        self._updates = prefetch_updates(stream, self.cluster, start, accumulate, self._split_count)

    @property
    def progress(self) -> float:
        state = self.state
        return min(
            compute_progress(state.step, state.passes, state.seconds / 60, self.config.limits), 1
        )

    def is_finished(self) -> bool:
        is_early_stopped = (
            0 < self.config.monitoring.patience <= self.state.validations_without_gain
        )
        return is_early_stopped or self.progress >= 1

    def set_clock(self, seconds: float) -> None:
        """Passes the training time to the schedule, at most a thousand times in a run."""
        limit, minutes = self.config.limits.max_minutes, seconds / 60
        if limit and minutes - self._device_minutes >= _CLOCK_RESOLUTION * limit:
            self._device_minutes = minutes
            self._step.set_minutes(minutes)

    def run_update(self) -> None:
        """Queues the next update. If memory runs out, it accumulates over smaller batches."""
        start_time = time.monotonic()
        self._start_time = self._start_time or start_time
        update = next(self._updates)
        self.metrics.input_seconds += time.monotonic() - start_time
        try:
            self._step(update.batches)
        except tf.errors.ResourceExhaustedError:
            if self._split_count == _MAX_SPLIT_COUNT:
                raise
            self._split_count *= 2
            log_message(f"Out of memory: accumulating each batch in {self._split_count} parts.")
            self._start_prefetching()
        else:
            self.state.step += 1
            self.state.position, self.state.passes = update.next_position, update.epochs
            self.metrics.step_count += 1
            self.metrics.position_counts += update.position_counts
            return
        self.run_update()

    def synchronize(self) -> StepState:
        """Waits for the queued updates, and copies their results into `state`."""
        result, state = self._step.read_state(), self.state
        if self._start_time:
            self.metrics.seconds += time.monotonic() - self._start_time
            self._start_time = None
        state.optimizer = OptimizerState(int(result.update_count), result.loss_scale)
        state.skipped_in_a_row = int(result.consecutive_skips)
        if state.skipped_in_a_row >= _MAX_CONSECUTIVE_SKIPS:
            raise UserError(
                f"The gradient has not been finite for {state.skipped_in_a_row} steps. "
                "Lower --learning_rate, or use --precision=float32."
            )
        return result

    def compute_metrics(self) -> dict[str, float]:
        """Returns the means since `reset_metrics`."""
        means = self.metrics.compute_means(self.synchronize(), self._objective.term_names)
        if self.cluster.hardware.has_gpu:
            gpu_count = len(self.cluster.strategy.extended.worker_devices)
            peak_flops = gpu_count * measure_peak_flops(self.config.device.precision)
            means |= self.metrics.compute_gpu_means(self.task.count_token_flops(), peak_flops)
        return means

    def reset_metrics(self) -> None:
        """Call `synchronize` first, if updates have run."""
        optimizer, self.metrics = self.state.optimizer, MetricsAccumulator()
        self._step.write_state(
            StepState(optimizer.updates, optimizer.loss_scale, self.state.skipped_in_a_row)
        )

    def save_checkpoint(self) -> None:
        self.synchronize()
        self._checkpoints.save(self.state.step, self._variables, dataclasses.asdict(self.state))
        self._checkpoints.prune(self.state.keep_checkpoints, self.state.best_step)
