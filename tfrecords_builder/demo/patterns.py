"""Reads the model-written sentence patterns of the synthetic demo corpus, and fills them in.

A pattern is four lines: its slots, then a Japanese, a Chinese and an English template::

    who=PERSON v=HABIT x~v
    {who}はめったに{x}を{v.stem}ません。
    {who}很少{v}{x}。
    {who} rarely [{v}] {x.plural}.

`x=A,B&C` admits the words of class A or B that are also of class C, and `x~v` only those compatible
with the word in slot `v`; `x=A~v` does both. `{x.plural}` is a form from inflection.py. An English
verb in square brackets agrees with the first slot.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfrecords_builder.demo.inflection import apply_english_agreement
from tfrecords_builder.demo.lexicon import LANGUAGES, Word, parse_class_names, read_data_lines

_FIELD = re.compile(r"\{(\w+)\.?(\w*)\}")


@dataclass(frozen=True)
class Pattern:
    """Three templates and the words that may fill them."""

    templates: dict[str, str]  # by language
    slots: dict[str, list[Word]]
    # For each of two linked slots: the other slot, and its choices given the word in this one.
    links: dict[str, tuple[str, dict[Word, list[Word]]]]

    def render_triple(self, words: Mapping[str, Word]) -> dict[str, str]:
        """Returns the sentence in each language, for `words` by slot name."""
        triple = {language: self._fill_template(language, words) for language in LANGUAGES}
        subject = words[next(iter(self.slots))]
        is_plural = "PLURAL" in subject.classes
        triple["en"] = apply_english_agreement(triple["en"], subject.forms["en"][""], is_plural)
        return triple

    def _fill_template(self, language: str, words: Mapping[str, Word]) -> str:
        template = self.templates[language]
        return _FIELD.sub(lambda field: words[field[1]].forms[language][field[2]], template)


def read_patterns(lexicon: Sequence[Word]) -> list[Pattern]:
    """Returns all patterns, in file order. Each word of a slot can complete a sentence."""
    lines = list(read_data_lines("patterns.txt"))
    return [_parse_pattern(lines[i : i + 4], lexicon) for i in range(0, len(lines), 4)]


def _parse_pattern(lines: Sequence[str], lexicon: Sequence[Word]) -> Pattern:
    slots = {}
    slot_pairs = []
    for declaration in lines[0].split():
        rule, _, linked_slot = declaration.partition("~")
        name, _, classes = rule.partition("=")
        slots[name] = list(lexicon)
        for allowed in filter(None, map(parse_class_names, classes.split("&"))):
            slots[name] = [word for word in slots[name] if not allowed.isdisjoint(word.classes)]
        if linked_slot:
            slot_pairs += [(name, linked_slot), (linked_slot, name)]
    links = {}
    for name, linked_slot in slot_pairs:
        candidates = slots[linked_slot]
        choices = {word: list(filter(word.is_compatible, candidates)) for word in slots[name]}
        slots[name] = [word for word in slots[name] if choices[word]]
        links[name] = (linked_slot, choices)
    return Pattern(dict(zip(LANGUAGES, lines[1:], strict=True)), slots, links)
