"""The defaults that depend on the model, its size and the corpus."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from subchar_tf.models.settings import ModelSettings
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.vocabulary.settings import UNSUPERVISED_VOCABULARY, VocabularySettings
from trainer.config.settings import (
    MonitoringSettings,
    TrainingLimits,
    TrainingSettings,
    UnsupervisedSettings,
)

_MIN_STEPS = 4000
_MIN_EPOCHS, _MAX_EPOCHS = 3, 20
_GPU_BATCH_TOKENS = {"tiny": 8192, "small": 16_384, "fast": 16_384, "base": 32_768}
_MIN_STEPS_PER_EPOCH = 64
_GPU_VALIDATE_EVERY = 2000
_FINE_TUNING_RATE_FACTOR = 0.1


class Recipe(NamedTuple):
    training: TrainingSettings
    limits: TrainingLimits = TrainingLimits()  # no limit stands for `compute_default_limits`
    monitoring: MonitoringSettings = MonitoringSettings()
    unsupervised: UnsupervisedSettings = UnsupervisedSettings()


class ModelRecipes(NamedTuple):
    by_size: Mapping[str, Recipe]
    vocabulary: VocabularySettings = VocabularySettings()
    spell_out: float = 0.0  # applies where pieces are merged and pooled


def _train_with(tokens: int, learning_rate: float, warmup: int, **options: Any) -> TrainingSettings:
    return TrainingSettings(tokens, learning_rate=learning_rate, warmup_steps=warmup, **options)


_LONG_RUN = TrainingLimits(train_steps=200_000), MonitoringSettings(validate_every=2000)
_TRANSFORMER = {
    "tiny": Recipe(_train_with(1024, 3e-3, 100, optimizer="muon")),
    "small": Recipe(_train_with(2048, 2e-3, 150, optimizer="muon", dropout=0.05)),
    "fast": Recipe(_train_with(2048, 3e-3, 150, optimizer="muon", dropout=0.05)),
    "base": Recipe(_train_with(8192, 7e-4, 4000, schedule="noam"), *_LONG_RUN),
}
_LSTM = {
    "tiny": Recipe(_train_with(1024, 6e-3, 100)),
    "small": Recipe(_train_with(2048, 4e-3, 200)),
    "base": Recipe(_train_with(8192, 2e-4, 200, schedule="constant", dropout=0.2), *_LONG_RUN),
}
_UNMT = {
    "tiny": Recipe(_train_with(1536, 3e-3, 100, optimizer="muon", dropout=0.0)),
    "small": _TRANSFORMER["small"],
    "base": Recipe(
        _train_with(8192, 1e-4, 1, schedule="constant", adam_beta1=0.5, clip_norm=5.0),
        *_LONG_RUN,
        UnsupervisedSettings(5, denoise_until=1.0, word_by_word_until=0.1, noise_shuffle=3.0),
    ),
}
RECIPES = {
    "transformer_mpe": ModelRecipes(_TRANSFORMER, VocabularySettings(algorithm="unigram"), 0.1),
    "transformer": ModelRecipes(_TRANSFORMER, VocabularySettings(level="char")),
    "lstm": ModelRecipes(_LSTM),
    "unmt": ModelRecipes(_UNMT, UNSUPERVISED_VOCABULARY),
}


def get_recipe(model: ModelSettings, dataset: PreparedDataset) -> Recipe:
    """`spell_out` applies only where merges made characters whole and pooling hides its cost."""
    recipes, applies = (
        RECIPES[model.spec.recipe],
        dataset.config.vocabulary.merges and model.pooling,
    )
    recipe = recipes.by_size[model.size or ""]
    training = dataclasses.replace(recipe.training, spell_out=recipes.spell_out if applies else 0.0)
    return recipe._replace(training=training)


def scale_for_gpu(recipe: Recipe, size: str, dataset: PreparedDataset) -> Recipe:
    """Doubles the batch until it fills a GPU, or until an epoch would have too few updates."""
    training, factor = recipe.training, 1
    max_tokens = min(
        _GPU_BATCH_TOKENS[size], max(dataset.manifest.pieces.values()) / _MIN_STEPS_PER_EPOCH
    )
    while 2 * factor * training.batch_tokens <= max_tokens:
        factor *= 2
    training = dataclasses.replace(
        training,
        batch_tokens=factor * training.batch_tokens,
        learning_rate=round(factor ** (1 / 3) * training.learning_rate, 6),
    )
    limits = TrainingLimits(train_steps=recipe.limits.train_steps // factor)
    monitoring = dataclasses.replace(recipe.monitoring, validate_every=_GPU_VALIDATE_EVERY)
    return recipe._replace(training=training, limits=limits, monitoring=monitoring)


def scale_for_fine_tuning(recipe: Recipe) -> Recipe:
    learning_rate = round(_FINE_TUNING_RATE_FACTOR * recipe.training.learning_rate, 7)
    training = dataclasses.replace(recipe.training, learning_rate=learning_rate)
    return recipe._replace(training=training)


def select_size(pair_count: int, *, has_gpu: bool) -> str:
    if pair_count < 50_000:
        return "tiny"
    return "base" if has_gpu and pair_count >= 500_000 else "small"


def compute_default_limits(dataset: PreparedDataset, tokens_per_update: int) -> TrainingLimits:
    """Returns three epochs, or more where the corpus is too small for those to be enough steps."""
    epochs = math.ceil(_MIN_STEPS * tokens_per_update / max(dataset.manifest.pieces.values()))
    return TrainingLimits(train_passes=float(min(max(epochs, _MIN_EPOCHS), _MAX_EPOCHS)))
