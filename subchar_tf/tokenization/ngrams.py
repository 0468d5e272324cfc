"""The component n-grams of each piece."""

import collections
from typing import NamedTuple

import numpy as np

from subchar_tf.decomposition.compiler import strip_suffix
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions
from subchar_tf.tokenization.vocabulary import Kind, Vocabulary


class NgramBags(NamedTuple):
    """The sparse piece-by-n-gram incidence matrix, in coordinate format."""

    piece_ids: np.ndarray  # [entries], ascending
    ngram_ids: np.ndarray  # [entries]
    ngram_count: int


def _extract_ngrams(decompositions: list[str], max_order: int) -> set[str]:
    return {
        symbols[start : start + order]
        for symbols in map(strip_suffix, decompositions)
        for order in range(1, max_order + 1)
        for start in range(len(symbols) - order + 1)
    }


def build_ngram_bags(vocabulary: Vocabulary, max_order: int) -> NgramBags:
    """Indexes the within-character n-grams up to `max_order` that occur in several pieces.

    If `vocabulary` has no decompositions, those of the level `ideo_finest` are used.
    """
    table = vocabulary.decompositions or load_decompositions(DecompositionSettings("ideo_finest"))
    bags = []
    for kind, text in vocabulary.pieces:
        decompositions = [table.get(char, "") for char in text] if kind == Kind.TEXT else [text]
        is_reserved = kind in (Kind.SPECIAL, Kind.BYTE)
        bags.append([] if is_reserved else sorted(_extract_ngrams(decompositions, max_order)))
    counts = collections.Counter(ngram for bag in bags for ngram in bag)
    shared = sorted(ngram for ngram, count in counts.items() if count > 1)
    ids = {ngram: ngram_id for ngram_id, ngram in enumerate(shared)}
    entries = [(row, ids[ngram]) for row, bag in enumerate(bags) for ngram in bag if ngram in ids]
    piece_ids, ngram_ids = np.array(entries, np.int32).reshape(-1, 2).T
    return NgramBags(piece_ids, ngram_ids, max(len(ids), 1))
