"""One update on the devices: gradients on every replica, summed, clipped and applied.

Nothing here reads a device from the host, so the host queues updates while earlier ones run.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.layers.dropout import seed_dropout
from subchar_tf.ops.weight_cache import PerCallWeightCache, use_weight_cache
from trainer.config.hardware import DeviceOptions
from trainer.config.settings import TrainingLimits, TrainingSettings
from trainer.engine.device_input import DeviceBatch
from trainer.engine.optimizer import Optimizer
from trainer.engine.prefetch import upload_arrays
from trainer.engine.schedule import compute_learning_rate, compute_progress
from trainer.engine.task import BatchContext, Objective

_LOSS_SCALE_GROWTH_STEPS = 1000


class StepState(NamedTuple):
    """What each update passes to the next. The sums run from the last summary on."""

    update_count: Any  # steps that were not skipped
    loss_scale: Any
    consecutive_skips: Any
    learning_rate: Any = 0.0  # of the last step
    token_sum: Any = 0.0  # skipped steps included, unlike in the other sums
    applied_count: Any = 0.0
    gradient_norm_sum: Any = 0.0  # of the mean loss, before clipping
    loss_sums: Any = ()  # the three sums of a `Loss`, then its `terms`


class TrainStep:
    """Call `write_state` first. With `device.packs_rows`, a lone batch runs as one XLA program."""

    def __init__(
        self,
        strategy: tf.distribute.Strategy,
        optimizer: Optimizer,
        objective: Objective,
        settings: TrainingSettings,
        limits: TrainingLimits,
        device: DeviceOptions,
    ) -> None:
        self._strategy, self._optimizer, self._objective = strategy, optimizer, objective
        self._settings, self._limits, self._device = settings, limits, device
        self._variables = list(optimizer.variables.values())
        self._loss_size = 3 + 2 * len(objective.term_names)
        self._states: Sequence[tf.Tensor] = ()
        self._clocks = self._upload_to_replicas([0.0])
        self._differentiate = self._compute_gradients
        if device.packs_rows:
            self._differentiate = graph_function(self._compute_gradients, jit_compile=True)
        self._apply = graph_function(self._apply_gradients, jit_compile=device.xla)
        vector = tf.TensorSpec([None])
        batch = None if device.packs_rows else DeviceBatch(vector, tf.TensorSpec([4], tf.int32))
        self._run_gradients = self._replicate(self._differentiate, batch, vector, vector)
        self._run_apply = self._replicate(self._reduce_and_apply, vector, vector, vector, vector)
        self._run_fused = self._replicate(graph_function(self._update, jit_compile=True), None)

    def _replicate(self, function: Callable[..., Any], *specs: Any) -> Callable[..., Any]:
        """Maps `function` over lists with a value for each local replica.

        A spec of None traces it for each shape.
        """
        strategy, count = self._strategy, len(self._strategy.extended.worker_devices)
        run_replica = tf.autograph.experimental.do_not_convert(lambda *x: function(*x))

        def run_replicas(*arguments: Sequence[Any]) -> list[tf.Tensor]:
            inputs = strategy.experimental_distribute_values_from_function(
                lambda context: tuple(
                    x[context.replica_id_in_sync_group % count] for x in arguments
                )
            )
            return list(strategy.experimental_local_results(strategy.run(run_replica, inputs)))

        return graph_function(run_replicas, *([spec] * count for spec in specs if all(specs)))

    def _upload_to_replicas(self, values: Sequence[float]) -> list[tf.Tensor]:
        devices = self._strategy.extended.worker_devices
        return [upload_arrays([np.array(values, np.float32)], device)[0] for device in devices]

    def _decode_state(self, state: Any) -> StepState:
        count = len(StepState._fields) - 1
        scalars = [state[index] for index in range(count)]
        return StepState._make([*scalars, state[count : count + self._loss_size]])

    def write_state(self, state: StepState) -> None:
        self._states = self._upload_to_replicas([*state[:-1], *np.zeros(self._loss_size)])

    def read_state(self) -> StepState:
        """Waits for the queued updates."""
        return self._decode_state(self._states[0].numpy().tolist())

    def set_minutes(self, minutes: float) -> None:
        """Tells the schedule the training time. This waits for the queued updates."""
        self._clocks = self._upload_to_replicas([minutes])

    def _get_gradient_scale(self, state: StepState) -> Any:
        loss_scale = state.loss_scale if self._device.precision == "float16" else 1.0
        return loss_scale / self._settings.batch_tokens

    def _compute_gradients(
        self, batch: DeviceBatch, state: tf.Tensor, clock: tf.Tensor
    ) -> tf.Tensor:
        """Returns one vector: the gradients of the scaled sum of losses, then the `Loss`."""
        header, (source, target, corpus_indices) = batch.decode_header(), batch.decode()
        step, index, count = (tf.cast(x, tf.int64) for x in (header.step, *header[2:]))
        context = BatchContext(
            corpus_indices,
            tf.stack([self._settings.seed, step * count + index]),
            compute_progress(header.step, header.epochs, clock[0], self._limits),
            batch.shape[3] if self._device.packs_rows else 0,
        )
        cache_scope = use_weight_cache(PerCallWeightCache(), training=True)
        with tf.GradientTape() as tape, cache_scope, seed_dropout(context.seed):
            loss = self._objective.compute_loss(source, target, context)
            scaled_loss = loss.total * self._get_gradient_scale(self._decode_state(state))
        tensors = [*tape.gradient(scaled_loss, self._variables), loss[:3], loss.terms]
        return tf.concat([tf.reshape(tf.convert_to_tensor(x), [-1]) for x in tensors], 0)

    def _apply_gradients(
        self, sums: tf.Tensor, values: tf.Tensor, state_vector: tf.Tensor, clock: tf.Tensor
    ) -> tf.Tensor:
        """Applies the global `sums` of `_compute_gradients`, and returns the next state."""
        state, header = self._decode_state(state_vector), DeviceBatch(values, ()).decode_header()
        sizes = [variable.shape.num_elements() for variable in self._variables]
        gradient, loss = tf.split(sums, [sum(sizes), self._loss_size])
        factor = tf.math.divide_no_nan(1.0, self._get_gradient_scale(state) * loss[2])
        norm = tf.sqrt(2 * tf.nn.l2_loss(gradient)) * factor
        if clip_norm := self._settings.clip_norm:
            factor *= clip_norm / tf.maximum(norm, clip_norm)
        # Every replica holds the same sums, so all of them skip or none does.
        is_valid = tf.math.is_finite(norm) & tf.math.is_finite(loss[0]) & (loss[2] > 0)
        gradient = tf.math.multiply_no_nan(gradient, tf.where(is_valid, factor, 0.0))
        gradients = [
            tf.reshape(x, v.shape) for x, v in zip(tf.split(gradient, sizes), self._variables)
        ]

        progress = compute_progress(header.step, header.epochs, clock[0], self._limits)
        learning_rate = compute_learning_rate(header.step, progress, self._settings)
        increment = tf.cast(is_valid, tf.float32)
        self._optimizer.apply(gradients, learning_rate, state.update_count + 1, is_valid)
        update_count, loss_scale = state.update_count + increment, state.loss_scale
        if self._device.precision == "float16":
            growth = tf.where(update_count % _LOSS_SCALE_GROWTH_STEPS == 0, 2.0, 1.0)
            loss_scale = tf.maximum(loss_scale * tf.where(is_valid, growth, 0.5), 1.0)
        *scalars, loss_sums = StepState(
            update_count,
            loss_scale,
            (state.consecutive_skips + 1) * (1 - increment),
            learning_rate,
            state.token_sum + loss[2],
            state.applied_count + increment,
            state.gradient_norm_sum + tf.where(is_valid, norm, 0.0),
            state.loss_sums + tf.where(is_valid, loss, 0.0),
        )
        return tf.concat([scalars, loss_sums, state_vector[len(scalars) + self._loss_size :]], 0)

    def _reduce_and_apply(self, sums: tf.Tensor, *arguments: tf.Tensor) -> tf.Tensor:
        sums = tf.identity(sums)  # a collective needs a device, which a function's argument lacks
        return self._apply(tf.distribute.get_replica_context().all_reduce("SUM", sums), *arguments)

    def _update(self, batch: DeviceBatch, state: tf.Tensor, clock: tf.Tensor) -> tf.Tensor:
        sums = self._compute_gradients(batch, state, clock)
        return self._apply_gradients(sums, batch.values, state, clock)

    def __call__(self, batches: list[list[DeviceBatch]]) -> None:
        """Queues one update from `batches` [accumulation step][local replica]."""
        if self._device.packs_rows and len(batches) == self._strategy.num_replicas_in_sync == 1:
            self._states = self._run_fused(batches[0], self._states, self._clocks)
            return
        sums = self._run_gradients(batches[0], self._states, self._clocks)
        for replica_batches in batches[1:]:
            gradients = self._run_gradients(replica_batches, self._states, self._clocks)
            for index, gradient in enumerate(gradients):
                with tf.device(gradient.device):
                    sums[index] += gradient
        headers = [batch.values for batch in batches[0]]
        self._states = self._run_apply(sums, headers, self._states, self._clocks)
