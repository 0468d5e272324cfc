"""Shuffles and deduplicates a corpus of any size, using temporary files."""

import contextlib
import tempfile
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import Pair
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.settings import CorpusSettings

BUCKET_COUNT = 128

Entry = tuple[Pair, int]  # a pair and the index of its corpus


def take_entries(entries: Iterator[Entry], max_characters: int) -> list[Entry]:
    """Returns the next `entries` until they reach `max_characters`, counting at least 40 each."""
    chunk = []
    for entry in entries:
        chunk.append(entry)
        (source, target), _ = entry
        max_characters -= max(len(source) + len(target), 40)
        if max_characters <= 0:
            break
    return chunk


class ShuffleBuckets(contextlib.ExitStack):
    """Partitions pairs by hash: each bucket is a uniform sample, and equal pairs share a bucket.

    The files are anonymous, so they are deleted even if the process is killed.
    """

    def __init__(self, settings: CorpusSettings) -> None:
        super().__init__()
        self._files = [self.enter_context(tempfile.TemporaryFile()) for _ in range(BUCKET_COUNT)]  # noqa: SIM115
        self._keep_duplicates = "duplicate" in settings.keep
        self.pair_count = 0

    def add_pairs(self, pairs: Iterable[Pair], corpus_index: int) -> int:
        """Adds `pairs` of single-line sentences, and returns their number."""
        writers, index_line, count = [file.write for file in self._files], b"%d\n" % corpus_index, 0
        try:
            for count, (source, target) in enumerate(pairs, 1):  # noqa: B007
                text = f"{source}\n{target}\n".encode()
                writers[zlib.crc32(text) % BUCKET_COUNT](text + index_line)
            for file in self._files:
                file.flush()
        except OSError as error:
            for file in self._files:
                with contextlib.suppress(OSError):  # close() retries the failed write
                    file.close()
            raise UserError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a directory with enough space for the uncompressed corpus."
            ) from None
        self.pair_count += count
        return count

    def read_bucket(self, bucket_index: int, stats: FilterStats) -> list[Entry]:
        """Returns a bucket, shuffled deterministically. Of duplicates, the first one is kept."""
        self._files[bucket_index].seek(0)
        lines = self._files[bucket_index].read().decode().split("\n")
        entries = list(zip(zip(lines[0::3], lines[1::3]), map(int, lines[2::3])))
        if not self._keep_duplicates:
            unique_entries: dict[Pair, Entry] = {}
            for entry in entries:
                if unique_entries.setdefault(entry[0], entry) is not entry:
                    stats.add_pair("duplicate", entry[0])
            entries = list(unique_entries.values())
        permutation = np.random.RandomState(bucket_index).permutation(len(entries))
        return [entries[index] for index in permutation.tolist()]
