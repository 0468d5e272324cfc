"""Saves a trained Transformer as NumPy arrays, for the converters in the peers' environments."""

import math
from pathlib import Path

import numpy as np

from benchmarks.peers import token_files
from subchar_tf.core.errors import UserError
from subchar_tf.job.loading import load_model
from subchar_tf.layers.embedding import encode_positions
from subchar_tf.ops.normalization import EPSILON
from subchar_tf.tokenization.mpe_tags import BEGIN, END, WHOLE
from subchar_tf.tokenization.vocabulary import Kind, Vocabulary

_MAX_POSITIONS = 2048


def _list_static_tags(vocabulary: Vocabulary) -> list[int]:
    """Returns each piece's MPE tag. It is approximate only for the components of a character."""
    complete = set(vocabulary.decompositions.values())
    return [
        BEGIN if kind == Kind.PART else END if kind == Kind.END and text not in complete else WHOLE
        for kind, text in vocabulary.pieces
    ]


def write_weights(job_dir: str, directory: Path) -> None:
    """Writes `vocabulary` and `weights.npz`, whose kernels are [inputs, outputs]."""
    model_config, model, *_ = load_model(job_dir)
    settings, vocabulary = model_config.settings, model_config.vocabularies.target
    if not settings.model.startswith("transformer") or not model_config.vocabularies.is_joint:
        raise UserError(f"{job_dir}: the peers support only a Transformer with a joint vocabulary.")
    if settings.stride > 1 or settings.source_factors:
        raise UserError(f"{job_dir}: the peers support neither --stride nor --source_factors.")
    variables = model.get_named_variables()
    arrays = {name.removesuffix("/kernel"): value.numpy() for name, value in variables.items()}
    target_table = output_table = model.target_embedding.get_table().numpy()
    tags = _list_static_tags(vocabulary)
    if settings.mpe:
        # The peers have no tags, and scale their embeddings by sqrt(hidden_size).
        tag_table = arrays["embedding/tag_table"] @ arrays["embedding/tag_kernel"]
        target_table = target_table + tag_table[tags] / math.sqrt(settings.width)
    # They cannot pool a character's pieces either, but nearly every character is a single piece.
    source_table = target_table * (arrays["pooling/gains"][tags] if settings.pooling else 1)
    peer_ids = token_files.list_peer_ids(vocabulary)
    token_files.write_vocabulary(directory / "vocabulary", vocabulary)
    np.savez(
        directory / "weights.npz",
        **arrays,
        source_table=source_table[peer_ids],
        target_table=target_table[peer_ids],
        output_table=output_table[peer_ids],
        positions=encode_positions(np.arange(_MAX_POSITIONS), settings.width).numpy(),
        layers=[settings.encoder_layers, settings.decoder_layers],
        heads=settings.heads,
        epsilon=EPSILON,
        longest_target=model_config.language_pair.longest_target,
    )
