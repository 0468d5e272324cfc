"""What inference needs to know about the data that a model was trained on."""

from typing import NamedTuple


class LanguagePairStats(NamedTuple):
    """The fields are keys in saved files."""

    source_lang: str
    target_lang: str
    longest_source: int  # in pieces; longer sentences are split
    longest_target: int
    length_ratio: float  # the maximum of target pieces per source piece, before the slack
    reverse_ratio: float = 2.0  # the same from target to source

    def reverse(self) -> "LanguagePairStats":
        source_lang, target_lang, source_length, target_length, *ratios = self
        lengths = target_length, source_length
        return LanguagePairStats(target_lang, source_lang, *lengths, ratios[1], ratios[0])

    def merge_limits(self, other: "LanguagePairStats") -> "LanguagePairStats":
        """Returns limits that also cover a model that was first trained on `other`."""
        limits = {name: max(getattr(self, name), getattr(other, name)) for name in self._fields[2:]}
        return self._replace(**limits)
