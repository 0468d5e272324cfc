"""Packs several sentence pairs into each row of a batch of fixed shape.

A pair's size has three components: source positions, target pieces and source pieces. The first
and the last differ where the encoder pools the pieces of a character into one position.
"""

import math

import numpy as np

_ALIGNMENT = 8  # tensor cores need lengths that are multiples of this
_PAIRS_PER_ROW = 4
_MAX_STRETCH = 1.5
_PIECE_HEADROOM = 1.25
_TARGET_FILL = 0.98
_MATCH_GROUP_SIZE = 256
_RETRY_ROUNDS = 8


def _align(lengths: np.ndarray) -> np.ndarray:
    return (np.ceil(lengths / _ALIGNMENT) * _ALIGNMENT).astype(int)


def select_capacity(
    sizes: np.ndarray, pooled: bool, min_capacity: np.ndarray | None = None
) -> np.ndarray:
    """Returns the size of a row, in the proportions of the pairs' `sizes` [pairs, 3].

    Attention costs more in longer rows, so by default a row holds about four average pairs. It is
    stretched a little if the largest pair then fits, which saves compiling a second shape.
    """
    mean_size = sizes.mean(0)
    if pooled:  # pieces cost only an embedding lookup
        mean_size[2] *= _PIECE_HEADROOM
    scale = ((sizes.max(0) if min_capacity is None else min_capacity) / mean_size).max()
    if min_capacity is None and not _PAIRS_PER_ROW <= scale <= _MAX_STRETCH * _PAIRS_PER_ROW:
        scale = _PAIRS_PER_ROW
    # Rounding distorts the proportions, and the surplus on one side would be padding.
    candidates = _align(np.linspace(scale, 1.15 * scale, 16)[:, None] * mean_size)
    pair_counts = candidates[:, :2] / mean_size[:2]
    return candidates[np.argmin((pair_counts.max(1) / pair_counts.min(1)).round(2))]


def _sort_by_imbalance(indices: np.ndarray, sizes: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Sorts each group of consecutive `indices` by the excess of source over target."""
    imbalance = sizes[indices, 0] / capacity[0] - sizes[indices, 1] / capacity[1]
    return indices[np.argsort(np.arange(len(indices)) // _MATCH_GROUP_SIZE * 4 + imbalance)]


def fill_rows(sizes: np.ndarray, capacity: np.ndarray, row_count: int) -> np.ndarray:
    """Returns the row index of each pair, or -1 for those that did not fit into `row_count` rows.

    In each round, the largest unassigned pairs go to the emptiest rows, and a pair with a long
    source goes to a row that has more source than target positions left.
    """
    weights = np.append(1 / capacity[:2], 0)
    pending = np.argsort(-(sizes * weights).sum(1), kind="stable")
    row_indices, remaining = np.full(len(sizes), -1), np.tile(capacity, [row_count, 1])
    for round_index in range(_RETRY_ROUNDS + math.ceil(4 * len(sizes) / row_count)):
        if not (count := min(len(pending), -(-row_count // (4 if round_index else 1)))):
            break
        rows = np.argsort(-(remaining * weights).sum(1), kind="stable")[:count]
        rows = _sort_by_imbalance(rows, remaining, capacity)
        pairs = _sort_by_imbalance(pending[:count], sizes, capacity)
        fits = (sizes[pairs] <= remaining[rows]).all(1)
        row_indices[pairs[fits]] = rows[fits]
        remaining[rows[fits]] -= sizes[pairs[fits]]
        pending = np.append(pending[count:], pairs[~fits])
    return row_indices


def pack_pairs(sizes: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """Returns a row index for each pair. No pair's size may exceed `capacity`."""
    row_indices = np.full(len(sizes), -1)
    while len(pending := np.flatnonzero(row_indices < 0)):
        row_count = math.ceil((sizes[pending].sum(0) / capacity).max() / _TARGET_FILL)
        rows = fill_rows(sizes[pending], capacity, row_count)
        row_indices[pending] = np.where(rows < 0, -1, rows + row_indices.max() + 1)
    return row_indices
