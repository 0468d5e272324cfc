"""Adam, Muon and the moving average of the weights, as raw ops that run on each replica.

Keras's optimizers are not used: under a strategy they clip before the all-reduce, check only one
replica for overflow, and fail to accumulate gradients.
"""

import collections
from collections.abc import Collection, Mapping, Sequence

from subchar_tf.core.backend import tf
from subchar_tf.job.checkpoints import AVERAGE_SLOT
from subchar_tf.ops.compilation import is_compiling
from trainer.config.settings import TrainingSettings

BETA_2, EPSILON = 0.98, 1e-9
MOMENTUM = 0.95
_UPDATE_RMS = 0.2  # about that of an Adam update, so that one learning rate fits both
_QUINTICS = ((8.2872, -23.5959, 17.3004), (4.1071, -2.9478, 0.5448), (3.9487, -2.9089, 0.5518))
"""The first steps of the Polar Express (Amsel et al. 2025)."""
_SAFETY_FACTOR = 1.02  # keeps a singular value that rounding has raised from diverging


def orthogonalize(matrices: tf.Tensor, dtype: str = "float32") -> tf.Tensor:
    """Keeps the singular vectors of each of `matrices`, and raises its small singular values."""
    is_tall = matrices.shape[-2] > matrices.shape[-1]
    norms = tf.sqrt(tf.reduce_sum(tf.square(matrices), [-2, -1], keepdims=True))
    x = tf.cast(matrices / (norms + 1e-20), dtype)
    for a, b, c in _QUINTICS:
        gram = tf.matmul(x, x, transpose_a=is_tall, transpose_b=not is_tall)
        factor = a / _SAFETY_FACTOR * tf.eye(gram.shape[-1], dtype=dtype)
        factor += b / _SAFETY_FACTOR**3 * gram + c / _SAFETY_FACTOR**5 * (gram @ gram)
        x = x @ factor if is_tall else factor @ x
    return tf.cast(x, tf.float32)


def _assign(variable: tf.Variable, value: tf.Tensor) -> None:
    """Writes only the current replica's copy of a mirrored `variable`."""
    tf.raw_ops.AssignVariableOp(resource=variable.handle, value=value)


class Optimizer:
    """With `--optimizer=muon`, Muon updates `muon_names`. Create it in the strategy's scope."""

    def __init__(
        self,
        variables: Mapping[str, tf.Variable],
        muon_names: Collection[str],
        settings: TrainingSettings,
        precision: str,
    ) -> None:
        self._muon_dtype = "bfloat16" if precision == "bfloat16" else "float32"
        self._muon_names = muon_names if settings.optimizer == "muon" else ()
        self.variables, self._settings = variables, settings
        self.slots = {
            f"{slot}/{name}": tf.Variable(tf.zeros(variable.shape))
            for name, variable in variables.items()
            for slot in (("muon",) if name in self._muon_names else ("adam_m", "adam_v"))
        }
        self.averages = {
            f"{AVERAGE_SLOT}/{name}": tf.Variable(tf.zeros(variable.shape))
            for name, variable in variables.items()
            if settings.average_decay
        }

    def _apply_muon(
        self, gradients: Mapping[str, tf.Tensor], learning_rate: tf.Tensor, decay: tf.Tensor
    ) -> None:
        """Nesterov momentum, orthogonalized (Jordan et al. 2024), for matrices of one shape."""
        directions = []
        for name, gradient in gradients.items():
            momentum = decay * self.slots[f"muon/{name}"] + gradient
            _assign(self.slots[f"muon/{name}"], momentum)
            directions.append(MOMENTUM * momentum + gradient)
        if is_compiling():  # a GPU needs the batch; a CPU multiplies single matrices faster
            deltas = tf.unstack(orthogonalize(tf.stack(directions), self._muon_dtype))
        else:
            deltas = [orthogonalize(direction, self._muon_dtype) for direction in directions]
        step_size = learning_rate * _UPDATE_RMS * max(directions[0].shape) ** 0.5
        for name, delta in zip(gradients, deltas):
            variable = self.variables[name].handle
            tf.raw_ops.ResourceApplyGradientDescent(var=variable, alpha=step_size, delta=delta)

    def apply(
        self,
        gradients: Sequence[tf.Tensor],
        learning_rate: tf.Tensor,
        count: tf.Tensor,
        is_valid: tf.Tensor,
    ) -> None:
        """Applies update number `count`. Unless `is_valid`, `gradients` must be 0: nothing changes.

        A skipped step sets each decay to 1, because a branch would make the host wait for a GPU.
        """
        beta_1, learning_rate = self._settings.adam_beta1, tf.where(is_valid, learning_rate, 0.0)
        momentum, *betas = (tf.where(is_valid, x, 1.0) for x in (MOMENTUM, beta_1, BETA_2))
        adam_scalars = {"beta1_power": beta_1**count, "beta2_power": BETA_2**count}
        adam_scalars |= {"beta1": betas[0], "beta2": betas[1], "lr": learning_rate}
        by_shape: dict[tuple[int, ...], dict[str, tf.Tensor]] = collections.defaultdict(dict)
        for (name, variable), gradient in zip(self.variables.items(), gradients):
            if name in self._muon_names:
                by_shape[tuple(variable.shape)][name] = gradient
                continue
            m, v = (self.slots[f"{slot}/{name}"].handle for slot in ("adam_m", "adam_v"))
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle, m=m, v=v, grad=gradient, epsilon=EPSILON, **adam_scalars
            )
        for matrix_gradients in by_shape.values():
            self._apply_muon(matrix_gradients, learning_rate, momentum)
        # The first updates get equal weights, so that the initial weights have none.
        weight = tf.where(is_valid, tf.maximum(1 - self._settings.average_decay, 1 / count), 0.0)
        for average, variable in zip(self.averages.values(), self.variables.values()):
            _assign(average, average + weight * (variable - average))
