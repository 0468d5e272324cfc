"""Subword regularization: randomly splits the stored pieces of a text into smaller pieces."""

import itertools
from collections.abc import Callable

import numpy as np

from subchar_tf.core.languages import is_han
from subchar_tf.tokenization import vocabulary as vocab
from subchar_tf.tokenization.vocabulary import DECOMPOSED_KINDS, Kind, Piece


def is_multi_character(piece: Piece) -> bool:
    """Selects target pieces to split. The decoder allows one segmentation of a decomposition."""
    return piece.kind == Kind.TEXT and len(piece.text) > 1


def is_merged(piece: Piece) -> bool:
    """Selects the source pieces that `--subword_dropout` splits."""
    return is_multi_character(piece) or piece.kind in DECOMPOSED_KINDS


def is_decomposable(piece: Piece) -> bool:
    """Selects the pieces that `--spell_out` splits: decompositions, and Han text (into bytes)."""
    is_han_text = piece.kind == Kind.TEXT and any(map(is_han, piece.text))
    return is_han_text or piece.kind in DECOMPOSED_KINDS


def _concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenates `range(start, start + length)` for all `starts` and `lengths`."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class _Segmenter:
    """Finds the alternative segmentations of a piece."""

    def __init__(self, vocabulary: vocab.Vocabulary) -> None:
        self._vocabulary = vocabulary
        # A joint vocabulary may contain words that only the other side uses.
        used_ids = set(vocabulary.expansion_ids.tolist())
        self._piece_ids = {
            piece: piece_id
            for piece_id, piece in enumerate(vocabulary.pieces)
            if piece_id in used_ids or piece.kind != Kind.TEXT
        }
        unit_ids = itertools.count(vocab.FIRST_DECOMPOSED_UNIT)
        self._unit_ids = dict(zip(vocabulary.decompositions, unit_ids))

    def _encode_character(self, character: str) -> list[int]:
        if (unit_id := self._unit_ids.get(character)) is None:
            return [vocab.FIRST_BYTE + value for value in character.encode()]
        start, end = self._vocabulary.expansion_splits[unit_id : unit_id + 2]
        return list(self._vocabulary.expansion_ids[start:end])

    def _encode_text(self, kind: Kind, text: str) -> list[int]:
        """Encodes `text` in pieces of `kind`, by greedy longest match from the left."""
        if not text:
            return []
        for end in range(len(text), 0, -1):
            prefix = Piece(Kind.PART if kind == Kind.END and end < len(text) else kind, text[:end])
            if prefix in self._piece_ids:
                return [self._piece_ids[prefix], *self._encode_text(kind, text[end:])]
        return self._encode_character(text[0]) + self._encode_text(kind, text[1:])

    def list_segmentations(self, piece: Piece) -> list[list[int]]:
        """Returns the shortest of the segmentations that split `piece` at one position."""
        kind, text = piece
        if kind == Kind.TEXT and len(text) == 1:
            return [self._encode_character(text)]
        left_kind = Kind.PART if kind == Kind.END else kind
        segmentations = [
            self._encode_text(left_kind, text[:index]) + self._encode_text(kind, text[index:])
            for index in range(1, len(text))
        ]
        min_length = min(map(len, segmentations), default=0)
        return [ids for ids in segmentations if len(ids) == min_length]


class PieceSplitter:
    """Top-down BPE-dropout: recursively splits the pieces that `can_split` selects, at random."""

    def __init__(self, vocabulary: vocab.Vocabulary, can_split: Callable[[Piece], bool]) -> None:
        segment = _Segmenter(vocabulary).list_segmentations
        by_piece = [segment(piece) if can_split(piece) else [] for piece in vocabulary.pieces]
        # By piece id: the number of its segmentations, and the index of the first.
        self._counts = np.array([*map(len, by_piece)])
        self._first_indices = np.cumsum(self._counts) - self._counts
        # By segmentation: its span in `_segmentation_ids`.
        segmentations = list(itertools.chain.from_iterable(by_piece))
        self._lengths = np.array([*map(len, segmentations)], int)
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._segmentation_ids = np.array([*itertools.chain.from_iterable(segmentations)], np.int32)

    def __call__(
        self,
        ids: np.ndarray,
        row_splits: np.ndarray,
        probability: float,
        max_length: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns new `ids` and `row_splits`. No row grows beyond `max_length` pieces."""
        indices = np.arange(len(ids))  # of the pieces that may still be split
        while True:
            is_selected = rng.random(len(indices)) < probability
            indices = indices[is_selected & (self._counts[ids[indices]] > 0)]
            if not len(indices):
                return ids, row_splits
            choices = self._first_indices[ids[indices]] + rng.integers(self._counts[ids[indices]])

            # Skip all splits in a row that would exceed `max_length`.
            row_indices = np.searchsorted(row_splits, indices, "right") - 1
            growth = np.bincount(row_indices, self._lengths[choices] - 1, len(row_splits) - 1)
            row_fits = np.diff(row_splits) + growth <= max_length
            indices, choices = indices[row_fits[row_indices]], choices[row_fits[row_indices]]
            row_splits = row_splits + np.cumsum(np.append(0, growth.astype(int) * row_fits))

            # Replace each selected piece by its segmentation, whose pieces are sampled next.
            starts, lengths = self._starts[choices], self._lengths[choices]
            repeats = np.ones(len(ids), int)
            repeats[indices] = lengths
            ids = np.repeat(ids, repeats)
            indices = _concatenate_ranges(indices + np.cumsum(lengths - 1) - (lengths - 1), lengths)
            ids[indices] = self._segmentation_ids[_concatenate_ranges(starts, lengths)]
