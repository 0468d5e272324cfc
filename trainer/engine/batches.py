"""Groups the pairs of a shard into padded or packed batches."""

from typing import NamedTuple

import numpy as np

from subchar_tf.tokenization.vocabulary import EOS, PAD
from tfrecords_builder.shards import Shard, ShardSide
from trainer.engine import packing

_BUCKET_LOG_WIDTH = np.log(1.1)


class BatchPlan(NamedTuple):
    pair_indices: np.ndarray
    row_indices: np.ndarray  # of each pair, ascending
    shape: tuple[int, int, int]  # rows, source pieces, target pieces
    packed_length: int  # source positions in a packed row; 0 if each row holds one pair


class Batch(NamedTuple):
    source: np.ndarray  # [2, rows, source pieces]: ids and tags
    target: np.ndarray  # [2, rows, target pieces]
    corpus_indices: np.ndarray  # [rows]: of each row's last pair
    packed_length: int = 0

    def split(self, count: int) -> list["Batch"]:
        """Returns `count` batches of equal shape, padded with empty rows if necessary."""
        if count == 1:
            return [self]
        padding = (0, -len(self.corpus_indices) % count)
        sides = (np.split(np.pad(x, [(0, 0), padding, (0, 0)]), count, 1) for x in self[:2])
        parts = zip(*sides, np.split(np.pad(self.corpus_indices, padding), count))
        return [Batch(source, target, x, self.packed_length) for source, target, x in parts]


def plan_padded_batches(
    sizes: np.ndarray, max_tokens: int, rng: np.random.Generator
) -> list[BatchPlan]:
    """Groups pairs of similar `sizes` (see `packing`), one to a row."""
    source, target, _ = sizes.T
    # Buckets of source length, sorted by target length in alternate directions, keep adjacent
    # pairs similar on both sides.
    buckets = (np.log(source + 4) / _BUCKET_LOG_WIDTH + rng.random()).astype(int)
    order = np.lexsort((np.where(buckets % 2, target, -target), buckets))
    lengths, start, plans = np.maximum(source, target)[order], 0, []
    while start < len(order):
        maxima = np.maximum.accumulate(lengths[start : start + max_tokens // lengths[start] + 1])
        count = max(int(np.sum(maxima * np.arange(1, len(maxima) + 1) <= max_tokens)), 1)
        _, target_length, source_length = sizes[order[start : start + count]].max(0)
        shape = count, source_length, target_length
        plans.append(BatchPlan(order[start : start + count], np.arange(count), shape, 0))
        start += count
    return plans


def _count_batch_rows(capacity: np.ndarray, max_tokens: int) -> int:
    return max(max_tokens // int(capacity[:2].max()), 1)


def _group_rows(
    pairs: np.ndarray,
    rows: np.ndarray,
    capacity: np.ndarray,
    max_tokens: int,
    rng: np.random.Generator,
) -> list[BatchPlan]:
    """Distributes the `rows` of `pairs` over batches, evenly and at random."""
    used_rows, rows = np.unique(rows, return_inverse=True)
    batch_size, rows = (
        _count_batch_rows(capacity, max_tokens),
        rng.permutation(len(used_rows))[rows],
    )
    batch_count = -(-len(used_rows) // batch_size)
    rows, batches = np.divmod(rows, batch_count)
    order = np.argsort(batches * batch_size + rows, kind="stable")
    packed_length, target_length, source_length = capacity.tolist()
    return [
        BatchPlan(pairs[x], rows[x], (batch_size, source_length, target_length), packed_length)
        for x in np.split(order, np.cumsum(np.bincount(batches))[:-1])
    ]


def _pack_long_pairs(
    sizes: np.ndarray, is_long: np.ndarray, capacity: np.ndarray, max_tokens: int
) -> np.ndarray:
    """Returns the rows of the long pairs and of some others, and -1 for the rest.

    The others fill the batches up, or an update could rest on a single sentence.
    """
    batch_size = _count_batch_rows(capacity, max_tokens)
    row_count = (packing.pack_pairs(sizes[is_long], capacity).max() // batch_size + 1) * batch_size
    free_space = row_count * capacity - sizes[is_long].sum(0)
    is_selected = is_long | (np.cumsum(sizes * ~is_long[:, None], 0) <= free_space).all(1)
    rows = np.full(len(sizes), -1)
    rows[is_selected] = packing.fill_rows(sizes[is_selected], capacity, row_count)
    unplaced = np.flatnonzero(is_long & (rows < 0))
    rows[unplaced] = row_count + np.arange(len(unplaced))
    return rows


def plan_packed_batches(
    sizes: np.ndarray,
    capacities: tuple[np.ndarray, np.ndarray],
    max_tokens: int,
    rng: np.random.Generator,
) -> list[BatchPlan]:
    """Packs pairs into rows of the first of `capacities`, and longer pairs into the second."""
    (capacity, long_capacity), plans = capacities, []
    pairs = np.arange(len(sizes))
    if (is_long := np.asarray((sizes > capacity).any(1))).any():
        rows = _pack_long_pairs(sizes, is_long, long_capacity, max_tokens)
        plans = _group_rows(pairs[rows >= 0], rows[rows >= 0], long_capacity, max_tokens, rng)
        pairs = pairs[rows < 0]
    if len(pairs):
        rows = packing.pack_pairs(sizes[pairs], capacity)
        plans += _group_rows(pairs, rows, capacity, max_tokens, rng)
    return plans


def _build_side(side: ShardSide, plan: BatchPlan, length: int) -> np.ndarray:
    starts, rows = side.row_splits[plan.pair_indices], plan.row_indices
    lengths = side.row_splits[plan.pair_indices + 1] - starts
    offsets = np.cumsum(lengths + 1) - lengths - 1
    destinations = rows * length + offsets - offsets[np.searchsorted(rows, rows)]
    indices = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    values = np.full([2, plan.shape[0] * length], PAD, np.int32)
    values[0, destinations + lengths] = EOS
    destinations, sources = (np.repeat(x, lengths) + indices for x in (destinations, starts))
    values[0, destinations], values[1, destinations] = side.ids[sources], side.tags[sources]
    return values.reshape(2, -1, length)


def build_batch(shard: Shard, plan: BatchPlan) -> Batch:
    row_count, source_length, target_length = plan.shape
    corpus_indices = np.zeros(row_count, np.int32)
    corpus_indices[plan.row_indices] = shard.corpus_indices[plan.pair_indices]
    source = _build_side(shard.source, plan, source_length)
    target = _build_side(shard.target, plan, target_length)
    return Batch(source, target, corpus_indices, plan.packed_length)
