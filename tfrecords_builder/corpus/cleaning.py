"""Filters the training pairs, and counts the dropped ones by reason."""

import collections
from collections.abc import Iterable, Iterator
from typing import Any, Self
from unicodedata import normalize

from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import SCRIPT_CHECKS
from subchar_tf.formats.plain_text import MAX_SENTENCE_CHARACTERS, Pair
from tfrecords_builder.corpus.corruption import has_missing_value, is_garbled
from tfrecords_builder.corpus.number_matching import has_number_mismatch
from tfrecords_builder.corpus.untranslated_text import is_sentence, matches_scripts
from tfrecords_builder.settings import CorpusSettings

_MAX_EXAMPLES = 3
_RATIO_OFFSET = 10  # bytes added to both lengths, since the ratio of short sentences varies most
# Rows that are counted, but are no sign of a faulty corpus.
_EXPECTED_REASONS = ("duplicate", "header", "other_variant")

_HINTS = {
    "empty": "Check the files, and --columns if they have both sides.",
    "too_long": f"Split the text into sentences of at most {MAX_SENTENCE_CHARACTERS:,} characters.",
    "illegal_character": "They contain characters that XML forbids: remove those from the file.",
    "garbled": "They have control characters or mojibake: re-export them, or add --keep=garbled.",
    "missing_value": "A side is a null marker: re-export them, or add --keep=missing_value.",
    "copy": "Both sides are the same text: check the file names, or add --keep=copy.",
    "swapped": "The sides look swapped: exchange the files, the --columns or the languages.",
    "wrong_script": "Check the languages, --columns and --encoding, or add --keep=wrong_script.",
    "length_ratio": "Check that the sides are aligned, or increase --max_ratio.",
    "number_mismatch": "Check that the sides are aligned, or add --keep=number_mismatch.",
    "overlap": (
        "They occur in the dev or test set, of this job or of --init_from: "
        "use disjoint sets, or add --keep=overlap."
    ),
    "too_many_pieces": "Increase --max_length, or split the text into sentences.",
}


class FilterStats:
    """Counts dropped pairs by reason, and stores truncated examples of each reason."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self._examples: dict[str, list[list[str]]] = collections.defaultdict(list)

    def add_pair(self, reason: str, pair: Pair) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= _MAX_EXAMPLES:
            self._examples[reason].append([side[:200] for side in pair])

    def merge_from(self, other: Self) -> None:
        self.counts += other.counts
        for reason, examples in other._examples.items():
            self._examples[reason] = (self._examples[reason] + examples)[:_MAX_EXAMPLES]

    def to_dict(self) -> dict[str, Any]:
        return {
            reason: {"pairs": count, "examples": self._examples[reason]}
            for reason, count in self.counts.most_common()
        }

    def validate_drop_ratio(self, corpus_name: str, kept_count: int, max_dropped: float) -> None:
        """Raises if all pairs, or over `max_dropped` of them, are dropped for a fault."""
        counts = {name: n for name, n in self.counts.most_common() if name not in _EXPECTED_REASONS}
        dropped_count = sum(counts.values())
        total_count = kept_count + dropped_count + self.counts["duplicate"]
        if counts and (not kept_count or dropped_count > max_dropped * total_count):
            reason = next(iter(counts))
            example = " / ".join(repr(side[:30]) for side in self._examples[reason][0] if side)
            raise UserError(
                f"{corpus_name}: filtering would drop {dropped_count:,} of {total_count:,} pairs "
                f"({self}){f', such as {example}' if example else ''}.\n{_HINTS[reason]}"
                f"{' --max_dropped=1 disables this check.' if kept_count else ''}"
            )

    def __str__(self) -> str:
        reasons = (f"{count:,} {reason}" for reason, count in self.counts.most_common())
        return ", ".join(reasons) or "none"


def apply_required_rules(pairs: Iterable[Pair], stats: FilterStats) -> Iterator[Pair]:
    """Applies the rules that --keep cannot disable. Yields NFC, so that equal text is identical."""
    for source, target in pairs:
        if len(source) > MAX_SENTENCE_CHARACTERS or len(target) > MAX_SENTENCE_CHARACTERS:
            stats.add_pair("too_long", (source, target))
        elif not (source and target):
            stats.add_pair("empty", (source, target))
        else:
            yield normalize("NFC", source), normalize("NFC", target)


def find_script_error(pair: Pair, settings: CorpusSettings) -> str | None:
    """Returns "swapped" or "wrong_script" if a script in `pair` does not match its language."""
    if "wrong_script" in settings.keep:
        return None
    if matches_scripts(pair, settings.languages):
        return None
    return "swapped" if matches_scripts(pair[::-1], settings.languages) else "wrong_script"


def clean_pairs(
    pairs: Iterable[Pair], settings: CorpusSettings, stats: FilterStats
) -> Iterator[Pair]:
    """Yields the `pairs` that pass all per-pair rules, and counts the others in `stats`."""
    disabled_rules, min_ratio, max_ratio = settings.keep, 1 / settings.max_ratio, settings.max_ratio
    for pair in apply_required_rules(pairs, stats):
        source, target = pair
        # Lengths are in UTF-8 bytes: a Han or kana character corresponds to about three letters.
        ratio = (len(source.encode()) + _RATIO_OFFSET) / (len(target.encode()) + _RATIO_OFFSET)
        if "garbled" not in disabled_rules and is_garbled(source, target):
            stats.add_pair("garbled", pair)
        elif "missing_value" not in disabled_rules and has_missing_value(source, target):
            stats.add_pair("missing_value", pair)
        elif source == target and "copy" not in disabled_rules and is_sentence(source):
            stats.add_pair("copy", pair)
        elif reason := find_script_error(pair, settings):
            stats.add_pair(reason, pair)
        elif not min_ratio <= ratio <= max_ratio and "length_ratio" not in disabled_rules:
            stats.add_pair("length_ratio", pair)
        elif "number_mismatch" not in disabled_rules and has_number_mismatch(source, target):
            stats.add_pair("number_mismatch", pair)
        else:
            yield pair


def clean_sentences(
    sentences: Iterable[str], language: str, settings: CorpusSettings, stats: FilterStats
) -> Iterator[str]:
    """Yields the monolingual `sentences` that pass all single-side rules."""
    for sentence, _ in apply_required_rules(((line, line) for line in sentences), stats):
        if "garbled" not in settings.keep and is_garbled(sentence):
            stats.add_pair("garbled", (sentence, sentence))
        elif "wrong_script" not in settings.keep and not SCRIPT_CHECKS[language](sentence):
            stats.add_pair("wrong_script", (sentence, ""))
        else:
            yield sentence
