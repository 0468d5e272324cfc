"""Reads the model-written lexicon of the synthetic demo corpus.

A heading gives the classes and default features of the entries under it::

    [FRUIT FOOD] counter=個 measure=个
    バナナ | 香蕉 | banana | counter=本 measure=根

Features, with `_` for a space:

    also      further classes
    takes     the classes and words (named in English) that this word combines with
    pos       verb or adjective; anything else inflects as a noun
    kind      English noun: count (the default), mass, plural (shoes) or name (no article)
    counter   Japanese counter; measure is the Chinese measure word
    localizer what a Chinese place needs after 在 (在院子里)
    ichidan   Japanese verb class; the others are identified by their last kana
    doubles   the English verb doubles its last letter (swimming)
    plural, past, more    irregular English forms
    at        English preposition of a place; vessels is what a drink is served in

Features imply four more classes: SINGULAR (count nouns), PLURAL, COUNTED (count nouns with a
counter) and MEASURED (nouns with a measure word).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources

from tfrecords_builder.demo import inflection

LANGUAGES = ("ja", "zh", "en")
_LEXICON_FILES = ("nouns.txt", "verbs.txt", "modifiers.txt")


@dataclass(frozen=True, eq=False)
class Word:
    """One entry. Its classes include its own English name, so a rule can select it."""

    forms: dict[str, inflection.Forms]  # by language
    classes: frozenset[str]
    takes: frozenset[str]

    def is_compatible(self, other: "Word") -> bool:
        """Returns whether either word takes the other, as "drink" takes "tea"."""
        return not (self.takes.isdisjoint(other.classes) and other.takes.isdisjoint(self.classes))


def read_data_lines(name: str) -> Iterator[str]:
    """Yields the lines of the package data file `name`, without blank lines and comments."""
    text = resources.files("tfrecords_builder.demo").joinpath(name).read_text(encoding="utf-8")
    return (line for line in text.splitlines() if line and not line.startswith("#"))


def read_lexicon() -> list[Word]:
    """Returns all words, in file order."""
    words = []
    for name in _LEXICON_FILES:
        classes, defaults = "", ""
        for line in read_data_lines(name):
            if line.startswith("["):
                classes, defaults = line[1:].split("]")
            else:
                words.append(_parse_word(line, classes.split(), defaults))
    return words


def _parse_word(line: str, classes: list[str], defaults: str) -> Word:
    ja, zh, en, *overrides = (cell.strip() for cell in line.split("|"))
    pairs = (item.partition("=") for item in " ".join([defaults, *overrides]).split())
    features = {name: value.replace("_", " ") for name, _, value in pairs}
    kind = features.get("kind", "count")
    implied = {
        "SINGULAR": kind == "count",
        "PLURAL": kind == "plural",
        "COUNTED": kind == "count" and "counter" in features,
        "MEASURED": "measure" in features,
    }
    names = [*classes, *(name for name, is_implied in implied.items() if is_implied)]
    # "watch" in a rule means the noun.
    if features.get("pos") != "verb":
        names.append(en)
    forms = {
        "ja": inflection.inflect_japanese(ja, features),
        "zh": inflection.inflect_chinese(zh, features),
        "en": inflection.inflect_english(en, features),
    }
    all_classes = parse_class_names(features.get("also", "")).union(names)
    return Word(forms, all_classes, parse_class_names(features.get("takes", "")))


def parse_class_names(text: str) -> frozenset[str]:
    """Returns the class and word names in the comma-separated `text`."""
    return frozenset(name.replace("_", " ") for name in text.split(",") if name)
