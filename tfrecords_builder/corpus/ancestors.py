"""The data that a fine-tuned model's weights have already been trained and validated on."""

import collections
import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.formats.dispatch import expand_glob, read_pairs
from subchar_tf.formats.plain_text import Pair
from subchar_tf.tokenization.tokenizer import Tokenizer, build_tokenizers
from tfrecords_builder.corpus.cleaning import FilterStats, apply_required_rules
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.shards import read_shard

_CHUNK_ROWS = 4096

Row = tuple[str, ...]  # one sentence per language


def _hash_rows(ids: np.ndarray, row_splits: np.ndarray) -> np.ndarray:
    """Returns a 64-bit hash of each row of ragged int32 `ids`, valid within this process."""
    data, spans = ids.tobytes(), itertools.pairwise((row_splits * ids.itemsize).tolist())
    return np.fromiter((hash(data[start:end]) for start, end in spans), np.int64)


def _read_test_texts(dataset: PreparedDataset) -> list[Sequence[str]]:
    """Returns both sides of the test set of `dataset`, unless its files have moved or changed."""
    config, pairs = dataset.config, list[Pair]()
    for patterns in config.files.list_corpora("test"):
        with contextlib.suppress(UserError):
            paths = (path for pattern in patterns for path in expand_glob(pattern))
            if set(map(files.compute_digest, paths)) <= set(dataset.manifest.digests):
                pairs += read_pairs(patterns, config.corpus.languages, config.reading)
    return list(zip(*apply_required_rules(pairs, FilterStats())))


@dataclasses.dataclass(frozen=True)
class Ancestors:
    """The datasets of --init_from, of its own --init_from and so on. They share a vocabulary."""

    datasets: Sequence[PreparedDataset] = ()
    unreachable_path: str = ""  # the first ancestor whose records were not found

    def read_evaluation_texts(self, languages: Sequence[str]) -> list[list[str]]:
        """Returns the dev and test sentences of all ancestors, for each of `languages`."""
        sentences = collections.defaultdict[str, list[str]](list)
        for dataset in self.datasets:
            for sides in (dataset.read_dev_texts(), _read_test_texts(dataset)):
                for language, texts in zip(dataset.config.corpus.languages, sides):
                    sentences[language] += texts
        return [sentences[language] for language in languages]

    def read_parent_dev_rows(self, languages: Sequence[str]) -> list[Row]:
        """Returns the parent's dev sentences in one language, or its dev pairs in two."""
        parent = self.datasets[0]
        if len(languages) > 1 and not parent.manifest.dev_pairs:
            return []
        texts = dict(zip(parent.config.corpus.languages, parent.read_dev_texts()))
        return list(zip(*(texts.get(language, []) for language in languages)))

    @functools.cached_property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return build_tokenizers(self.datasets[0].vocabularies)

    @functools.cached_property
    def _hashes(self) -> dict[tuple[str, int], np.ndarray]:
        """The sorted hashes of all training sentences, by language and side."""
        chunks: dict[tuple[str, int], list[np.ndarray]] = {}
        for dataset in self.datasets:
            for shard in itertools.starmap(read_shard, dataset.shards):
                for side, language in enumerate(dataset.config.corpus.languages):
                    ids, _, row_splits = shard[side]
                    chunks.setdefault((language, side), []).append(_hash_rows(ids, row_splits))
        return {key: np.sort(np.concatenate(arrays)) for key, arrays in chunks.items()}

    def _match_sentences(self, texts: Sequence[str], language: str, max_length: int) -> np.ndarray:
        """Returns whether each of `texts` is in the records, or exceeds a nonzero `max_length`."""
        is_matched = np.zeros(len(texts), bool)
        for side, tokenizer in enumerate(self._tokenizers):
            if (seen := self._hashes.get((language, side))) is not None:
                ids = tokenizer.encode(tf.constant(texts))
                hashes = _hash_rows(ids.values.numpy(), ids.row_splits.numpy())
                is_matched |= seen.take(np.searchsorted(seen, hashes), mode="clip") == hashes
                is_matched |= ids.row_lengths().numpy() > (max_length or np.inf)
        return is_matched

    def select_unseen(
        self, rows: Iterable[Row], languages: Sequence[str], max_length: int = 0
    ) -> Iterator[Row]:
        """Yields the `rows` that share no sentence with the ancestors' records.

        A nonzero `max_length` also rejects rows with more pieces in a sentence.
        """
        rows = iter(rows)
        while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
            is_matched = np.zeros(len(chunk), bool)
            for texts, language in zip(zip(*chunk), languages if self.datasets else ()):
                is_matched |= self._match_sentences(texts, language, max_length)
            yield from itertools.compress(chunk, ~is_matched)
