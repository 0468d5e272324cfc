"""The inputs of each update, encoded as one tensor per batch and prefetched to the devices."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.mpe_tags import Pieces, starts_character
from subchar_tf.tokenization.vocabulary import PAD
from trainer.engine.batches import Batch
from trainer.engine.distribution import Cluster
from trainer.engine.input_pipeline import BatchWithPosition, Position
from trainer.engine.prefetch import map_in_background, upload_arrays

_BATCHES_PER_UPLOAD = 32
_PREFETCHED_UPLOADS = 3
_HEADER_SIZE = 4


class BatchHeader(NamedTuple):
    step: Any  # updates before this one
    epochs: Any  # completed before this update
    index: Any  # of the batch in the global update
    batch_count: Any  # of the global update


class DeviceBatch(NamedTuple):
    """`values` is float32, which holds every id exactly; int32 tensors stay in host memory."""

    values: tf.Tensor  # the header, the source, the target and the corpus indices
    shape: Any  # rows, source pieces, target pieces, packed length: static if that is not 0

    def decode_header(self) -> BatchHeader:
        return BatchHeader(*tf.unstack(self.values[:_HEADER_SIZE], _HEADER_SIZE))

    def decode(self) -> tuple[Pieces, Pieces, tf.Tensor]:
        """Returns the source, the target and the corpus indices."""
        row_count, values = self.shape[0], self.values[_HEADER_SIZE:]
        sides = []
        for length in (self.shape[1], self.shape[2]):
            side, values = values[: 2 * row_count * length], values[2 * row_count * length :]
            ids, tags = tf.unstack(tf.reshape(side, [2, row_count, length]), 2)
            sides.append(Pieces(tf.cast(ids, tf.int32), tf.cast(tags, tf.int32)))
        return sides[0], sides[1], tf.cast(values[:row_count], tf.int32)


class UpdateInput(NamedTuple):
    batches: list[list[DeviceBatch]]  # [accumulation step][local replica]
    next_position: Position
    epochs: float
    position_counts: np.ndarray  # of this worker: source, target, and both with their padding


def count_positions(batch: Batch) -> tuple[int, int, int]:
    """Counts the positions that the encoder's and the decoder's layers run on."""
    source_mask, target_mask = batch.source[0] != PAD, batch.target[0] != PAD
    source_size = len(source_mask) * (batch.packed_length or source_mask.shape[1])
    if 0 < batch.packed_length < source_mask.shape[1]:
        source_mask &= starts_character(*batch.source)
    counts = np.count_nonzero(source_mask), np.count_nonzero(target_mask)
    return int(counts[0]), int(counts[1]), source_size + target_mask.size


def upload_batches(batches: list[tuple[BatchHeader, Batch]], device: str) -> list[DeviceBatch]:
    arrays = [np.concatenate([header, *map(np.ravel, x[:3])], dtype="f4") for header, x in batches]
    shapes = [(*x.source.shape[1:], x.target.shape[2], x.packed_length) for _, x in batches]
    with tf.device("CPU"):
        shapes = [shape if shape[3] else tf.constant(shape) for shape in shapes]
    return list(map(DeviceBatch, upload_arrays(arrays, device), shapes))


def prefetch_updates(
    stream: Iterator[BatchWithPosition],
    cluster: Cluster,
    start: tuple[int, float],
    accumulate: int,
    split_count: int,
) -> Iterator[UpdateInput]:
    """Yields the inputs of the updates after `start`, which is a step and its epochs.

    Every worker reads the whole `stream` and builds only its own batches. Each batch is split into
    `split_count` parts, to save memory.
    """
    (step, epochs), devices = start, cluster.strategy.extended.worker_devices
    batch_count, replica_size = cluster.replica_count * accumulate, accumulate * split_count
    first_index = cluster.worker_index * len(devices) * accumulate

    def build_updates(update_count: int) -> list[UpdateInput]:
        nonlocal step, epochs
        updates, by_device = [], [[] for _ in devices]  # type: ignore[var-annotated]
        for _ in range(update_count):
            items = list(itertools.islice(stream, batch_count))
            batches = [x.build_batch() for x in items[first_index:][: len(devices) * accumulate]]
            parts = (part for batch in batches for part in batch.split(split_count))
            for index, part in enumerate(parts):
                global_index = first_index * split_count + index
                header = BatchHeader(step, epochs, global_index, batch_count * split_count)
                by_device[index // replica_size].append((header, part))
            step, epochs = step + 1, items[-1].epochs
            counts = np.sum(list(map(count_positions, batches)), 0)
            updates.append(UpdateInput([], items[-1].next_position, epochs, counts))
        for index, replica_batches in enumerate(zip(*map(upload_batches, by_device, devices))):
            updates[index // replica_size].batches.append(list(replica_batches))
        return updates

    sizes = itertools.repeat(max(_BATCHES_PER_UPLOAD // replica_size, 1))
    for updates in map_in_background(build_updates, sizes, 1, _PREFETCHED_UPLOADS):
        yield from updates
