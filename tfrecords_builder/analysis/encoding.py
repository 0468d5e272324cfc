"""Reads a corpus and encodes both sides with piece ids from a common table."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import Pair
from subchar_tf.tokenization.tokenizer import build_tokenizers
from subchar_tf.tokenization.vocabulary import Vocabularies
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import read_corpus
from tfrecords_builder.settings import DataConfig

_BATCH_SIZE = 2048


def read_filtered_pairs(config: DataConfig, max_pairs: int) -> list[Pair]:
    """Returns up to `max_pairs` of the pairs that pass the training filters, in random order."""
    filter_stats = FilterStats()
    pairs = [pair for pair, _ in itertools.islice(read_corpus(config, filter_stats), max_pairs)]
    if not pairs:
        raise UserError(f"No pair passed the filters; dropped: {filter_stats}. Check the files.")
    log_message(f"Using {len(pairs):,} pairs; dropped: {filter_stats}.")
    return pairs


class EncodedBatch(NamedTuple):
    ids: np.ndarray  # the piece ids of all sentences, concatenated
    lengths: np.ndarray  # [sentences]


class JointEncoder:
    """Gives a piece the same id on both sides, even if the vocabularies are separate."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        labels = dict(entry for side in vocabularies for entry in zip(side.pieces, side.labels))
        self.pieces, self.labels = list(labels), list(labels.values())
        ids = {piece: piece_id for piece_id, piece in enumerate(self.pieces)}
        self._id_maps = [np.array([ids[piece] for piece in side.pieces]) for side in vocabularies]
        self._encode_functions = [
            graph_function(tokenizer.encode, tf.TensorSpec([None], tf.string))
            for tokenizer in build_tokenizers(vocabularies)
        ]

    def encode(self, side: int, sentences: Sequence[str]) -> EncodedBatch:
        """Encodes `sentences` of `side`, which is 0 for the source and 1 for the target."""
        ids = self._encode_functions[side](tf.constant(sentences))
        joint_ids = self._id_maps[side][ids.values.numpy()].astype(np.int32)
        return EncodedBatch(joint_ids, ids.row_lengths().numpy())

    def encode_pairs(self, pairs: Sequence[Pair]) -> Iterator[tuple[EncodedBatch, EncodedBatch]]:
        for start in range(0, len(pairs), _BATCH_SIZE):
            sources, targets = zip(*pairs[start : start + _BATCH_SIZE])
            yield self.encode(0, sources), self.encode(1, targets)
