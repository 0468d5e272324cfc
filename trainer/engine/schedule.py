"""The state of a training run, its progress, and the learning rate that follows from that."""

import dataclasses
from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.core.settings import parse_saved
from trainer.config.settings import TrainingLimits, TrainingSettings
from trainer.engine.input_pipeline import Position

_DECAY_FRACTION = 0.9


@dataclasses.dataclass
class OptimizerState:
    """The optimizer's scalars. They follow from all-reduced results, so all workers agree."""

    updates: int = 0  # steps that were not skipped
    loss_scale: float = 2.0**12  # used with float16 only


@dataclasses.dataclass
class TrainingState:
    """The content of a checkpoint's `state.json`. The field names are its keys."""

    step: int = 0
    position: Position = dataclasses.field(default_factory=Position)
    passes: float = 0.0  # epochs
    seconds: float = 0.0
    optimizer: OptimizerState = dataclasses.field(default_factory=OptimizerState)
    skipped_in_a_row: int = 0
    validated_step: int = 0
    dev_bleu: float = 0.0  # at `validated_step`
    best_step: int | None = None
    best_bleu: float = -1.0
    validations_without_gain: int = 0
    keep_checkpoints: int = 1

    @classmethod
    def from_saved(cls, saved: dict[str, Any], path: str) -> "TrainingState":
        state = parse_saved(cls, saved, path)
        state.position = Position(*saved["position"])
        state.optimizer = parse_saved(OptimizerState, saved["optimizer"], path)
        return state

    def record_validation(self, bleu: float) -> None:
        """Of equal scores the later is best, but only a higher one resets early stopping."""
        has_improved = bleu > self.best_bleu
        self.validations_without_gain = 0 if has_improved else self.validations_without_gain + 1
        self.validated_step, self.dev_bleu = self.step, bleu
        if bleu >= self.best_bleu:
            self.best_step, self.best_bleu = self.step, bleu


def compute_progress(step: Any, epochs: Any, minutes: Any, limits: TrainingLimits) -> Any:
    """Returns the used fraction of the tightest limit, from numbers or from tensors."""
    usage = zip(
        (step, epochs, minutes), (limits.train_steps, limits.train_passes, limits.max_minutes)
    )
    fractions = [used / limit for used, limit in usage if limit]
    return tf.reduce_max(fractions) if tf.is_tensor(step) else max(fractions)


def compute_learning_rate(step: Any, progress: Any, settings: TrainingSettings) -> tf.Tensor:
    """Returns the learning rate of the update after `step`."""
    warmup_fraction = (step + 1) / settings.warmup_steps
    decay = {
        "linear": (1 - progress) / _DECAY_FRACTION,
        "noam": warmup_fraction**-0.5,
        "constant": 1.0,
    }
    factor = tf.minimum(warmup_fraction, decay[settings.schedule])
    return settings.learning_rate * tf.clip_by_value(factor, 0.0, 1.0)
