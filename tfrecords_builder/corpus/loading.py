"""Reads, cleans and shuffles a corpus, and excludes its dev and test sets from training."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from tqdm import tqdm

from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.formats.dispatch import expand_glob, read_pairs
from subchar_tf.formats.plain_text import Pair, read_sentences
from tfrecords_builder.corpus import cleaning
from tfrecords_builder.corpus.ancestors import Ancestors, Row
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.shuffle_buckets import BUCKET_COUNT, Entry, ShuffleBuckets
from tfrecords_builder.settings import DataConfig

_MAX_HELD_OUT = 1000
_ITEMS_PER_HELD_OUT = 20
_MIN_MONOLINGUAL_SENTENCES = 2
_DEV_SET_HINT = "Add --dev_source and --dev_target, with pairs that it was not trained on."


def _drop_overlap(
    sentences: Iterable[str], excluded: set[str], stats: FilterStats
) -> Iterator[str]:
    """Raises `UserError` if all `sentences` are `excluded`."""
    overlap_stats, kept_count = FilterStats(), 0
    for sentence in sentences:
        if sentence in excluded:
            overlap_stats.add_pair("overlap", (sentence, ""))
        else:
            kept_count += 1
            yield sentence
    overlap_stats.validate_drop_ratio("The monolingual text", kept_count, max_dropped=1)
    stats.merge_from(overlap_stats)


class Corpus:
    """Stores the training pairs on disk, and each side of the dev set in memory."""

    def __init__(
        self, config: DataConfig, buckets: ShuffleBuckets, stats: FilterStats, ancestors: Ancestors
    ) -> None:
        self._config, self._buckets, self._ancestors = config, buckets, ancestors
        self._held_out_pairs: set[Row] = set()
        self._excluded_sentences: tuple[set[str], set[str]] = set(), set()
        self.dev_texts: Sequence[Sequence[str]] = self._drop_seen(self._read_evaluation_set("dev"))
        self.dev_is_parallel = True
        self._read_evaluation_set("test")
        self._exclude_sentences(ancestors.read_evaluation_texts(config.corpus.languages))
        self.names = [" and ".join(patterns) for patterns in config.files.list_corpora("train")]
        self.real_sides = ["both"] * len(self.names)
        for index, patterns in enumerate(config.files.list_corpora("train")):
            file_stats, languages = FilterStats(), config.corpus.languages
            pairs = read_pairs(patterns, languages, config.reading, file_stats.add_pair)
            pairs = tqdm(pairs, "Reading", unit=" pairs", disable=None, leave=False)
            pairs = cleaning.clean_pairs(pairs, config.corpus, file_stats)
            kept_count = self._buckets.add_pairs(pairs, index)
            file_stats.validate_drop_ratio(self.names[index], kept_count, config.corpus.max_dropped)
            stats.merge_from(file_stats)

    def __len__(self) -> int:
        """Returns the number of pairs on disk, including duplicates and dev or test overlap."""
        return self._buckets.pair_count

    def _read_evaluation_set(self, split: str) -> Sequence[Sequence[str]]:
        """Returns both sides of `split`. Optional rules drop nothing, so scores are comparable."""
        settings, pairs = self._config.corpus, []
        for patterns in self._config.files.list_corpora(split):
            stats, valid_count = FilterStats(), 0
            raw_pairs = read_pairs(
                patterns, settings.languages, self._config.reading, stats.add_pair
            )
            for pair in cleaning.apply_required_rules(raw_pairs, stats):
                pairs.append(pair)
                if reason := cleaning.find_script_error(pair, settings):
                    stats.add_pair(reason, pair)
                else:
                    valid_count += 1
            stats.validate_drop_ratio(" and ".join(patterns), valid_count, settings.max_dropped)
        self._exclude_sentences(sides := list(zip(*pairs)))
        return sides

    def _exclude_sentences(self, sides: Sequence[Sequence[str]]) -> None:
        if "overlap" not in self._config.corpus.keep:
            for excluded, sentences in zip(self._excluded_sentences, sides):
                excluded.update(sentences)

    def _drop_seen(self, dev_texts: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
        """Returns the explicit `dev_texts` without the pairs that an ancestor trained on."""
        settings = self._config.corpus
        if not dev_texts:
            if path := self._ancestors.unreachable_path:
                raise UserError(
                    f"Cannot hold out a dev set: the training records of {path}, which the "
                    f"weights of --init_from come from, were not found.\n{_DEV_SET_HINT}"
                )
        elif "overlap" not in settings.keep:
            pairs = list(self._ancestors.select_unseen(zip(*dev_texts), settings.languages))
            if not pairs:
                raise UserError(
                    "--init_from was trained on the whole dev set. "
                    "Use another dev set, or add --keep=overlap."
                )
            if seen_count := len(dev_texts[0]) - len(pairs):
                log_message(f"Dropped {seen_count:,} dev pairs that --init_from was trained on.")
            return list(zip(*pairs))
        return dev_texts

    def _select_dev_rows(self, shuffled: Iterator[Row], languages: Sequence[str]) -> list[Row]:
        """Samples the rows that no ancestor trained on, or else returns the parent's dev set."""
        ancestors = self._ancestors
        # Rows that the parent dropped for their length would make an unrepresentative dev set.
        limits = (min(dataset.manifest.piece_limits.values()) for dataset in ancestors.datasets)
        unseen = ancestors.select_unseen(shuffled, languages, max_length=next(limits, 0))
        head = list(itertools.islice(unseen, _MAX_HELD_OUT * _ITEMS_PER_HELD_OUT))
        if head or not ancestors.datasets:
            return head[: math.ceil(len(head) / _ITEMS_PER_HELD_OUT)]
        rows = list(ancestors.select_unseen(ancestors.read_parent_dev_rows(languages), languages))
        if not rows:
            raise UserError(f"--init_from was trained on the whole corpus. {_DEV_SET_HINT}")
        log_message(f"--init_from has seen all {'-'.join(languages)} text: using its dev set.")
        return rows

    def hold_out_pairs(self) -> None:
        """Moves a random sample of the training pairs into the dev set."""
        entries, languages = self.read_entries(FilterStats()), self._config.corpus.languages
        pairs = self._select_dev_rows((pair for pair, _ in entries), languages)
        self.dev_texts, self._held_out_pairs = list(zip(*pairs)), set(pairs)
        self._exclude_sentences(self.dev_texts)

    def hold_out_sentences(self, texts: list[Iterator[str]]) -> None:
        """Moves a sample of each language's shuffled `texts` into a non-parallel dev set."""
        dev_texts = []
        for side, language in enumerate(self._config.corpus.languages):
            candidates, sentences = itertools.tee(texts[side])
            dev_texts.append([row[0] for row in self._select_dev_rows(zip(candidates), [language])])
            texts[side] = itertools.filterfalse(set(dev_texts[side]).__contains__, sentences)
        self.dev_texts, self.dev_is_parallel = dev_texts, False
        self._exclude_sentences(self.dev_texts)

    def read_sentences(self, side: int, stats: FilterStats) -> Iterator[str]:
        """Returns the monolingual text of `side`, without the dev and test sets known so far."""
        excluded = set(self._excluded_sentences[side])
        return _drop_overlap(read_monolingual(self._config, side, stats), excluded, stats)

    def add_synthetic_corpus(self, name: str, real_side: str, pairs: Iterable[Pair]) -> None:
        """Adds `pairs` as a new corpus, of which only `real_side` is not machine-translated."""
        self._buckets.add_pairs(pairs, len(self.names))
        self.names.append(name)
        self.real_sides.append(real_side)

    def replace_targets(
        self, translate_to_pairs: Callable[[Iterator[str]], Iterable[Pair]], stats: FilterStats
    ) -> None:
        """Replaces each corpus with the pairs that `translate_to_pairs` yields for its sources."""
        buckets = self._buckets.enter_context(ShuffleBuckets(self._config.corpus))  # closes both
        for corpus_index in range(len(self.names)):
            # Every iteration reads all corpora, so only the first one counts dropped pairs.
            entries = self.read_entries(FilterStats() if corpus_index else stats)
            sources = (source for (source, _), index in entries if index == corpus_index)
            buckets.add_pairs(translate_to_pairs(sources), corpus_index)
        self._buckets, self.real_sides = buckets, ["source"] * len(self.names)

    def read_entries(
        self, stats: FilterStats, bucket_indices: Iterable[int] = range(BUCKET_COUNT)
    ) -> Iterator[Entry]:
        """Yields the training pairs in `bucket_indices`, shuffled deterministically."""
        excluded_sources, excluded_targets = self._excluded_sentences
        for bucket_index in bucket_indices:
            for entry in self._buckets.read_bucket(bucket_index, stats):
                if (pair := entry[0]) in self._held_out_pairs:
                    continue
                if pair[0] in excluded_sources or pair[1] in excluded_targets:
                    stats.add_pair("overlap", pair)
                else:
                    yield entry


@contextlib.contextmanager
def open_corpus(
    config: DataConfig, stats: FilterStats, ancestors: Ancestors | None = None
) -> Iterator[Corpus]:
    """Reads each file of `config` once. Raises `UserError` if a corpus exceeds --max_dropped."""
    with ShuffleBuckets(config.corpus) as buckets:
        yield Corpus(config, buckets, stats, ancestors or Ancestors())


def read_corpus(config: DataConfig, stats: FilterStats) -> Iterator[Entry]:
    """Yields the cleaned training pairs in random order, so any prefix is a uniform sample."""
    with open_corpus(config, stats) as corpus:
        yield from corpus.read_entries(stats)


def read_monolingual(config: DataConfig, side: int, stats: FilterStats) -> Iterator[str]:
    """Yields the cleaned monolingual sentences of `side` (0: source, 1: target), shuffled."""
    patterns, encoding = config.files.list_monolingual()[side], config.reading.get_encodings()[side]
    settings, file_stats, name = config.corpus, FilterStats(), ",".join(patterns)
    paths = (path for pattern in patterns for path in expand_glob(pattern))
    # Blank lines separate paragraphs, and do not count as dropped.
    lines = (line for path in paths for line in read_sentences(path, encoding) if line)
    sentences = cleaning.clean_sentences(lines, settings.languages[side], settings, file_stats)
    with ShuffleBuckets(settings) as buckets:
        kept_count = buckets.add_pairs(((sentence, "") for sentence in sentences), 0)
        file_stats.validate_drop_ratio(name, kept_count, settings.max_dropped)
        if kept_count < _MIN_MONOLINGUAL_SENTENCES:
            raise UserError(f"{name} has {kept_count} sentences, too few to train. Check the path.")
        stats.merge_from(file_stats)
        for index in range(BUCKET_COUNT):
            yield from (sentence for (sentence, _), _ in buckets.read_bucket(index, stats))
