"""Token-count batches from shards, as a pure function of the seed and a position.

Each shard is one block. A block's batches depend on (seed, epoch, block) alone, so resuming
costs one shard's planning however far training has come.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.tokenization import subword_regularization as splitting
from subchar_tf.tokenization.mpe_tags import compute_tags, starts_character
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.shards import Shard, ShardSide, read_shard
from trainer.config.settings import TrainingSettings
from trainer.engine import batches, packing
from trainer.engine.prefetch import map_in_background

_PLANNING_THREADS = 3
"""A GPU can train on a block in less time than one thread takes to read and plan it."""


class Position(NamedTuple):
    """Identifies a batch."""

    epoch: int = 0
    block: int = 0
    batch: int = 0


class BatchWithPosition(NamedTuple):
    build_batch: Callable[[], batches.Batch]
    next_position: Position
    epochs: float  # completed, this batch included


def _compute_repeat_factors(weights: Sequence[float], pair_counts: Sequence[int]) -> np.ndarray:
    """Returns each corpus's repeats per epoch, so that sampling follows `weights`."""
    if not weights:
        return np.ones(len(pair_counts))
    if len(weights) != len(pair_counts) or not np.dot(weights, pair_counts):
        raise UserError(f"--corpus_weights needs {len(pair_counts)} numbers, not all 0.")
    return np.array(weights) / sum(weights) * sum(pair_counts) / np.maximum(pair_counts, 1)


class BatchStream:
    def __init__(
        self, dataset: PreparedDataset, settings: TrainingSettings, packed: bool, pooled: bool
    ) -> None:
        """With `pooled`, a source character counts once, however many pieces it has."""
        self._dataset, self._settings = dataset, settings
        pair_counts = dataset.manifest.corpus_pairs
        self._repeat_factors = _compute_repeat_factors(settings.corpus_weights, pair_counts)
        self._read_shard = functools.lru_cache(1)(read_shard)
        self._packed, self._pooled = packed, pooled

    @functools.cached_property
    def _splitters(self) -> list[tuple[int, splitting.PieceSplitter, float]]:
        """Each with the index of the side that it alters, and its probability."""
        return [
            (side, splitting.PieceSplitter(self._dataset.vocabularies[side], rule), probability)
            for side, rule, probability in (
                (0, splitting.is_merged, self._settings.subword_dropout),
                (1, splitting.is_multi_character, self._settings.subword_dropout),
                (0, splitting.is_decomposable, self._settings.spell_out),
            )
            if probability
        ]

    def _split_pieces(self, shard: Shard, rng: np.random.Generator) -> Shard:
        sides, max_length = [shard.source, shard.target], self._dataset.config.corpus.max_length
        for index, splitter, probability in self._splitters:
            ids, _, row_splits = sides[index]
            ids, row_splits = splitter(ids, row_splits, probability, max_length, rng)
            with tf.device("CPU"):
                tags = compute_tags(
                    tf.constant(self._dataset.vocabularies[index].ends_character[ids])
                )
            sides[index] = ShardSide(ids, tags.numpy(), row_splits)
        return shard._replace(source=sides[0], target=sides[1])

    def _sample_pairs(
        self, shard: Shard, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the shuffled pair indices of one epoch, and their sizes (see `packing`)."""
        repeats = self._repeat_factors[shard.corpus_indices] + rng.random(len(shard.corpus_indices))
        indices = rng.permutation(np.repeat(np.arange(len(repeats)), repeats.astype(int)))
        source_splits = position_splits = shard.source.row_splits
        if self._pooled:
            position_splits = np.cumsum(np.append(0, starts_character(*shard.source[:2])))[
                source_splits
            ]
        splits = np.stack([position_splits, shard.target.row_splits, source_splits], 1)
        return indices, np.diff(splits, axis=0)[indices] + 1

    @functools.cached_property
    def _capacities(self) -> tuple[np.ndarray, np.ndarray]:
        """The row sizes for ordinary and for long pairs, in the proportions of the first shard."""
        rng = np.random.default_rng(0)
        shard = self._split_pieces(self._read_shard(*self._dataset.shards[0]), rng)
        _, sizes = self._sample_pairs(shard, rng)
        pair, max_length = self._dataset.language_pair, self._dataset.config.corpus.max_length
        max_size = np.array([pair.longest_source, pair.longest_target, pair.longest_source]) + 1
        for side, _, _ in self._splitters:
            max_size[side::2] = max_length + 1
        select = functools.partial(packing.select_capacity, sizes, self._pooled)
        return select(), select(max_size)

    def _plan_block(self, block_index: int) -> tuple[Shard, list[batches.BatchPlan]]:
        """Returns the shard and the shuffled batches of a block, counted through all epochs."""
        seed, shards = self._settings.seed, self._dataset.shards
        epoch, block = divmod(block_index, len(shards))
        shard_order = np.random.default_rng([seed, epoch]).permutation(len(shards))
        rng = np.random.default_rng([seed, epoch, block + 1])
        shard = self._split_pieces(self._read_shard(*shards[shard_order[block]]), rng)
        (indices, sizes), max_tokens = self._sample_pairs(shard, rng), self._settings.batch_tokens
        if self._packed:
            plans = batches.plan_packed_batches(sizes, self._capacities, max_tokens, rng)
        else:
            plans = batches.plan_padded_batches(sizes, max_tokens, rng)
        plans = [plan._replace(pair_indices=indices[plan.pair_indices]) for plan in plans]
        return shard, [plans[index] for index in rng.permutation(len(plans))]

    def iterate(self, start: Position) -> Iterator[BatchWithPosition]:
        """Yields batches endlessly from `start`. The next blocks are planned in the background."""
        block_count = len(self._dataset.shards)
        first_block = start.epoch * block_count + start.block
        thread_count = _PLANNING_THREADS if self._packed else 1
        blocks = map_in_background(
            self._plan_block, itertools.count(first_block), thread_count, thread_count
        )
        for block, (shard, plans) in enumerate(blocks, first_block):
            for index in range(start.batch if block == first_block else 0, len(plans)):
                yield BatchWithPosition(
                    functools.partial(batches.build_batch, shard, plans[index]),
                    Position(*divmod(block, block_count), index + 1),
                    (block + (index + 1) / len(plans)) / block_count,
                )
