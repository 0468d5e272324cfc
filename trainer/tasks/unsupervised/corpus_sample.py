"""A sample of the records, for pretraining embeddings and for measuring shared pieces."""

import numpy as np

from subchar_tf.core.console import log_message
from tfrecords_builder.analysis.sharing import compute_sharing_rate
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import SIDES
from tfrecords_builder.shards import read_shard

_MAX_SHARDS = 4
_MIN_OVERLAP = 0.12


def _interleave_sides(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Merges by relative position, so that a piece and its translation share their contexts."""
    positions = [(np.arange(len(ids)) + 0.5) / max(len(ids), 1) for ids in (source, target)]
    return np.concatenate([source, target])[np.argsort(np.concatenate(positions), kind="stable")]


def read_corpus_sample(dataset: PreparedDataset) -> tuple[np.ndarray, list[np.ndarray]]:
    """Returns the piece counts [side, vocab] of non-synthetic text, and interleaved records."""
    piece_counts = np.zeros([2, len(dataset.vocabularies.target)], int)
    sentences: list[np.ndarray] = []
    for path, pair_count in dataset.shards[:_MAX_SHARDS]:
        shard = read_shard(path, pair_count)
        real_sides = np.array(dataset.manifest.real_sides)[shard.corpus_indices]
        for counts, name, side in zip(piece_counts, SIDES, shard[:2]):
            is_real = np.repeat(np.isin(real_sides, (name, "both")), np.diff(side.row_splits))
            counts += np.bincount(side.ids[is_real], minlength=len(counts))
        rows = (np.split(side.ids, side.row_splits[1:-1]) for side in shard[:2])
        sentences.extend(map(_interleave_sides, *rows))
    return piece_counts, sentences


def log_sharing_rate(piece_counts: np.ndarray, dataset: PreparedDataset) -> None:
    # One quoted word makes a piece shared, so the warning depends on each side's frequencies.
    overlap = (piece_counts / piece_counts.sum(1, keepdims=True)).min(0).sum()
    languages = " and ".join(dataset.language_pair[:2])
    log_message(
        f"Sharing rate of {languages}: {compute_sharing_rate(piece_counts):.0%} of tokens are "
        f"pieces that both use, and their piece frequencies overlap by {overlap:.0%}."
    )
    if overlap < _MIN_OVERLAP:
        log_message(
            f"warning: {languages} share few tokens, and training without parallel text may never "
            "converge. Try --max_minutes=20 first, or add parallel pairs with --train_source and "
            "--train_target."
        )
