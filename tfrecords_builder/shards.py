"""Writes and reads shards: `tf.train.Example`s of piece ids and MPE tag ids for both sides."""

import collections
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.backend import graph_function, tf
from subchar_tf.core.errors import UserError
from subchar_tf.oov.bigram_counts import BigramCounts
from subchar_tf.tokenization.tokenizer import build_tokenizers
from subchar_tf.tokenization.vocabulary import Vocabularies
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.shuffle_buckets import Entry, take_entries

_FEATURES = ("source_ids", "source_tags", "target_ids", "target_tags", "corpus")
_CHUNK_CHARACTERS = 100_000
_MAX_THREADS = 16  # each buffers a chunk, and a single Python thread produces all chunks


def _encode_proto(name: str, value_counts: tf.Tensor, **fields: tf.Tensor) -> tf.Tensor:
    """Serializes one message per row of `fields` [rows, values]. Returns [rows, 1]."""
    sizes = tf.stack([tf.cast(value_counts, tf.int32)] * len(fields), 1)
    return tf.io.encode_proto(sizes, [*fields.values()], [*fields], f"tensorflow.{name}")[:, None]


def _serialize_examples(columns: Sequence[tf.RaggedTensor]) -> tf.Tensor:
    """Serializes `columns` with graph ops, which unlike Python's protobuf run on all cores."""
    ones, entries = tf.ones([columns[0].nrows()], tf.int32), []
    for name, column in zip(_FEATURES, columns):
        values = tf.cast(column, tf.int64).to_tensor()
        int64_list = _encode_proto("Int64List", column.row_lengths(), value=values)
        feature = _encode_proto("Feature", ones, int64_list=int64_list)
        key = tf.fill(tf.shape(feature), name)
        entries.append(_encode_proto("Features.FeatureEntry", ones, key=key, value=feature))
    features = _encode_proto("Features", ones * len(entries), feature=tf.concat(entries, 1))
    return _encode_proto("Example", ones, features=features)[:, 0]


class _EncodedChunk(NamedTuple):
    entries: Sequence[Entry]
    records: np.ndarray  # [kept entries]
    is_kept: np.ndarray  # [entries]
    metadata: np.ndarray  # [entries, 3]: source length, target length, corpus index
    bigram_counts: BigramCounts


class ShardWriter:
    """Encodes pairs on all cores and writes them, dropping those longer than `max_lengths`."""

    def __init__(self, vocabularies: Vocabularies, max_length: int, stats: FilterStats) -> None:
        self._tokenizers, self.stats = build_tokenizers(vocabularies), stats
        self.max_lengths = [max_length, max_length]  # in pieces, for the source and the target
        self.checksum = 0  # of all written records
        self.bigram_counts = BigramCounts.from_sentences([])  # of the source sentences
        specs = [tf.TensorSpec([], tf.string), *[tf.TensorSpec([None], tf.int64)] * 2]
        self._encode_function = graph_function(self._encode_text, *specs).get_concrete_function()

    def _encode_text(
        self, text: tf.Tensor, corpus_indices: tf.Tensor, max_lengths: tf.Tensor
    ) -> list[tf.Tensor]:
        # `text` alternates source and target lines: one string converts much faster than a list.
        lines = tf.reshape(tf.strings.split(text, "\n"), [-1, 2])
        sides = [self._tokenizers[side].encode(lines[:, side]) for side in range(2)]
        lengths = tf.stack([ids.row_lengths() for ids in sides], 1)
        is_kept = tf.reduce_all(lengths <= max_lengths, 1)
        columns, kept_rows = [], tf.where(is_kept)[:, 0]
        for tokenizer, ids in zip(self._tokenizers, sides):
            columns += [ids := tf.gather(ids, kept_rows), tokenizer.compute_tags(ids)]
        columns.append(tf.RaggedTensor.from_tensor(tf.gather(corpus_indices, kept_rows)[:, None]))
        metadata = tf.concat([lengths, corpus_indices[:, None]], 1)
        return [_serialize_examples(columns), is_kept, metadata]

    def _encode_chunk(self, entries: Sequence[Entry]) -> _EncodedChunk:
        text = tf.constant("\n".join([sentence for pair, _ in entries for sentence in pair]))
        corpus_indices = tf.constant(np.array([index for _, index in entries], np.int64))
        max_lengths = tf.constant(self.max_lengths, tf.int64)
        records, is_kept, metadata = self._encode_function(text, corpus_indices, max_lengths)
        bigrams = BigramCounts.from_sentences([source for (source, _), _ in entries])
        return _EncodedChunk(entries, records.numpy(), is_kept.numpy(), metadata.numpy(), bigrams)

    def _encode_entries(self, entries: Iterable[Entry]) -> Iterator[_EncodedChunk]:
        entries, thread_count = iter(entries), min(os.cpu_count() or 1, _MAX_THREADS)
        with ThreadPoolExecutor(thread_count) as pool:
            futures: collections.deque[Future[_EncodedChunk]] = collections.deque()
            while chunk := take_entries(entries, _CHUNK_CHARACTERS):
                futures.append(pool.submit(self._encode_chunk, chunk))
                if len(futures) > 2 * thread_count:
                    yield futures.popleft().result()
            yield from (future.result() for future in futures)

    def limit_lengths(self, sample: Iterable[Entry], deviations: float) -> None:
        """Caps `max_lengths` at the mean in `sample` plus `deviations` standard deviations."""
        lengths = np.concatenate([chunk.metadata[:, :2] for chunk in self._encode_entries(sample)])
        thresholds = lengths.mean(0) + deviations * lengths.std(0)
        self.max_lengths = np.minimum(self.max_lengths, thresholds).astype(int).tolist()

    def write_shard(self, path: str, entries: Iterable[Entry]) -> np.ndarray:
        """Writes `entries` to `path`. Returns [records, 3]: both lengths and the corpus index."""
        metadata, bigram_counts = [np.zeros([0, 3], np.int64)], [self.bigram_counts]
        with tf.io.TFRecordWriter(path) as writer:
            for chunk in self._encode_entries(entries):
                for record in chunk.records:
                    writer.write(record)
                self.checksum = zlib.crc32(b"".join(chunk.records), self.checksum)
                for index in np.flatnonzero(~chunk.is_kept).tolist():
                    self.stats.add_pair("too_many_pieces", chunk.entries[index][0])
                metadata.append(chunk.metadata[chunk.is_kept])
                bigram_counts.append(chunk.bigram_counts)
        self.bigram_counts = BigramCounts.merge(bigram_counts)
        return np.concatenate(metadata)


class ShardSide(NamedTuple):
    """One side of all pairs of a shard. Pair n is `ids[row_splits[n] : row_splits[n + 1]]`."""

    ids: np.ndarray
    tags: np.ndarray
    row_splits: np.ndarray


class Shard(NamedTuple):
    source: ShardSide
    target: ShardSide
    corpus_indices: np.ndarray  # [pair_count]


def read_shard(path: str, pair_count: int) -> Shard:
    """Reads the shard at `path`. Raises `UserError` unless it has `pair_count` records."""
    with files.wrap_io_errors("read", path):
        dataset = tf.data.TFRecordDataset(path, buffer_size=1 << 20).batch(pair_count + 1)
        records: Any = next(iter(dataset), [])
    if len(records) != pair_count:
        raise UserError(f"{path} has {len(records):,} of {pair_count:,} records. Rebuild it.")
    columns = tf.io.parse_example(records, dict.fromkeys(_FEATURES, tf.io.RaggedFeature(tf.int64)))

    def get_side(side: str) -> ShardSide:
        ids, tags = columns[f"{side}_ids"], columns[f"{side}_tags"]
        flat_ids, flat_tags = (column.values.numpy().astype(np.int32) for column in (ids, tags))
        return ShardSide(flat_ids, flat_tags, ids.row_splits.numpy())

    return Shard(get_side("source"), get_side("target"), columns["corpus"].values.numpy())
