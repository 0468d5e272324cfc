"""Character unigram and bigram counts of a source text."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.npz_io import encode_json_array, read_npz, write_npz

FORMAT_VERSION = 1
SENTENCE_BOUNDARY = "\n"  # precedes and follows each sentence
CODE_POINT_LIMIT = 1 << 21  # The key of a bigram is left * CODE_POINT_LIMIT + right.
_FILE_NAME = "neighbours.npz"
_MAX_BIGRAMS = 200_000


class SparseCounts(NamedTuple):
    keys: np.ndarray  # ascending
    counts: np.ndarray

    @classmethod
    def merge(cls, shards: Iterable["SparseCounts"]) -> "SparseCounts":
        keys, counts = map(np.concatenate, zip(*shards))
        keys, indices = np.unique(keys, return_inverse=True)
        return cls(keys, np.bincount(indices, counts).astype(np.int64))


class BigramCounts(NamedTuple):
    characters: SparseCounts  # keyed by code point; never pruned
    pairs: SparseCounts

    @classmethod
    def from_sentences(cls, sentences: Iterable[str]) -> "BigramCounts":
        text = unicodedata.normalize("NFC", SENTENCE_BOUNDARY.join(["", *sentences, ""]))
        code_points = np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int64)
        ngrams = code_points[1:], code_points[:-1] * CODE_POINT_LIMIT + code_points[1:]
        return cls(*(SparseCounts(*np.unique(keys, return_counts=True)) for keys in ngrams))

    @classmethod
    def merge(cls, shards: Iterable["BigramCounts"]) -> "BigramCounts":
        """Adds the counts of `shards`, and keeps the `_MAX_BIGRAMS` most frequent bigrams."""
        characters, pairs = map(SparseCounts.merge, zip(*shards))
        indices = np.sort(np.argsort(-pairs.counts, kind="stable")[:_MAX_BIGRAMS])
        return cls(characters, SparseCounts(pairs.keys[indices], pairs.counts[indices]))

    def save(self, directory: str) -> None:
        arrays = {name: np.stack(counts) for name, counts in self._asdict().items()}
        arrays["header"] = encode_json_array({"format_version": FORMAT_VERSION})
        write_npz(files.join(directory, _FILE_NAME), arrays, compress=False)

    @classmethod
    def load(cls, directory: str) -> "BigramCounts":
        _, arrays = read_npz(files.join(directory, _FILE_NAME), FORMAT_VERSION)
        return cls(*(SparseCounts(*arrays[name]) for name in cls._fields))
