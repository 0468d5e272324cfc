"""Test set slices: by character frequency, by length, and with the source in variant forms."""

import collections
import statistics
from collections.abc import Iterable, Sequence

from subchar_tf.core.languages import HAN
from subchar_tf.formats.plain_text import Pair

MAX_RARE_COUNT = 20  # a Han character with 1 to this many training occurrences is rare
_SLICE_NAMES = ("rare", "unseen", "short", "medium", "long")
_VARIANT_CONVERSIONS = {"zh": ("traditional", "s2t"), "ja": ("old_forms", "jp2t")}


def count_han(sentences: Iterable[str]) -> collections.Counter[str]:
    return collections.Counter(char for sentence in sentences for char in HAN.findall(sentence))


def build_slices(
    test_set: Sequence[Pair], language: str, han_counts: collections.Counter[str] | None = None
) -> dict[str, list[Pair]]:
    """Returns the non-empty slices. `han_counts` holds the counts in the training source."""
    # Doubled, because `quantiles` needs at least two values.
    lengths = [len(source) for source, _ in test_set] * 2
    max_short, max_medium = statistics.quantiles(lengths, n=3, method="inclusive")
    slices: dict[str, list[Pair]] = {name: [] for name in _SLICE_NAMES}
    for source, reference in test_set:
        if han_counts is not None:
            counts = {han_counts[char] for char in HAN.findall(source)}
            if any(0 < count <= MAX_RARE_COUNT for count in counts):
                slices["rare"].append((source, reference))
            if 0 in counts:
                slices["unseen"].append((source, reference))
        length = len(source)
        name = "short" if length <= max_short else "medium" if length <= max_medium else "long"
        slices[name].append((source, reference))
    if language in _VARIANT_CONVERSIONS:
        import opencc

        name, opencc_config = _VARIANT_CONVERSIONS[language]
        converter = opencc.OpenCC(opencc_config)
        slices[name] = [(converter.convert(source), reference) for source, reference in test_set]
    return {name: pairs for name, pairs in slices.items() if pairs}
