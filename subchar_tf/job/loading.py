"""Loads a trained model from a job directory or from an export."""

from typing import NamedTuple

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import uses_spaces
from subchar_tf.core.settings import parse_saved
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.oov_normalizer import OovNormalizer
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.job import export_layout
from subchar_tf.job.checkpoints import CheckpointStore, assign_weights
from subchar_tf.job.model_config import MODEL_CONFIG_FILE, ModelConfig
from subchar_tf.job.settings import PRECISIONS
from subchar_tf.models.base import TranslationModel, build_model
from subchar_tf.ops.weight_cache import PersistentWeightCache


class LoadedModel(NamedTuple):
    model_config: ModelConfig
    model: TranslationModel
    decoding: DecodingSettings  # an export's own settings, or a job's defaults
    steps: list[int]  # of the checkpoints that the weights come from

    def build_pipeline(self, settings: DecodingSettings) -> Pipeline:
        """Returns the fastest pipeline for these weights, which must not change once it has run."""
        config, normalizer, cache = self.model_config, None, PersistentWeightCache()
        language = config.language_pair.source_lang
        if not (uses_spaces(language) or config.settings.is_bidirectional):
            normalizer = OovNormalizer(config.bigram_counts, language, settings)
        return Pipeline(self.model, config.vocabularies, config.language_pair, cache, normalizer)


def is_job(path: str) -> bool:
    return files.path_exists(files.join(path, MODEL_CONFIG_FILE))


def resolve_export_path(path: str) -> str:
    """Returns the newest SavedModel in a job or export directory, or `path` if it is one."""
    if export_path := export_layout.find_export(path):
        return export_path
    if is_job(path):
        raise UserError(f"{path} has no export. Run: python -m export --job_dir={path}")
    raise UserError(f"{path} is neither a job directory nor an export. Check the path.")


def load_model_config(path: str) -> ModelConfig:
    if not is_job(path):
        path = files.join(resolve_export_path(path), export_layout.ASSETS_EXTRA)
    return ModelConfig.load(path)


def load_model(path: str, checkpoint: str = "best", precision: str = "") -> LoadedModel:
    """`checkpoint` selects among a job's checkpoints; an export has only one set of weights.

    `precision` is the compute dtype. By default, that is an export's own, else float32.
    """
    config = load_model_config(path)
    export_path = None if is_job(path) else resolve_export_path(path)
    metadata = export_layout.read_metadata(export_path) if export_path else {}
    precision = precision or metadata.get("precision", "float32")
    if precision not in PRECISIONS:
        raise UserError(f"precision={precision}: use {' or '.join(PRECISIONS)}.")
    model = build_model(config.settings, config.vocabularies, PRECISIONS[precision])
    variables = model.get_named_variables()
    if export_path:
        steps, weights = metadata["steps"], export_layout.read_weights(export_path, variables)
        decoding_flags = metadata.get("decoding", {})
    else:
        store = CheckpointStore(path)
        steps, decoding_flags = store.select_steps(checkpoint), store.read_decoding_defaults()
        weights = (
            store.read_moving_averages(steps[-1], variables) if checkpoint == "average" else {}
        )
        weights = weights or store.read_mean_weights(steps, variables)
    assign_weights(variables, weights)
    return LoadedModel(config, model, parse_saved(DecodingSettings, decoding_flags, path), steps)
