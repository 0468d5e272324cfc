"""Samples the synthetic demo corpus from the model-written lexicon and patterns."""

import random
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

from tfrecords_builder.demo.lexicon import Word, read_lexicon
from tfrecords_builder.demo.patterns import Pattern, read_patterns

MAX_JAPANESE_LENGTH = 22
# Far below the number of possible sentences, so rejection sampling always terminates.
MAX_TRIPLES = 100_000
_MAX_ATTEMPTS = 8

_T = TypeVar("_T")


def generate_corpus(
    seed: int = 0, train_size: int = 20000, held_out_size: int = 300
) -> dict[str, list[dict[str, str]]]:
    """Returns synthetic triples (language to sentence) under "train", "dev" and "test".

    Dev and test have `held_out_size` triples each. No sentence occurs twice in any language, within
    a split or across splits. The result depends only on the arguments, and dev and test do not
    depend on `train_size`. A negative size, or a total over `MAX_TRIPLES`, raises `ValueError`.
    """
    if min(train_size, held_out_size) < 0 or train_size + 2 * held_out_size > MAX_TRIPLES:
        sizes = f"{train_size=}, {held_out_size=}"
        raise ValueError(f"{sizes}: sizes must be >= 0 and total <= {MAX_TRIPLES}.")
    triples = _generate_unique_triples(random.Random(seed))
    dev, test = list(islice(triples, held_out_size)), list(islice(triples, held_out_size))
    return {"train": list(islice(triples, train_size)), "dev": dev, "test": test}


def _generate_unique_triples(rng: random.Random) -> Iterator[dict[str, str]]:
    """Yields a triple for each word in round-robin order, so that no word is rare."""
    lexicon = read_lexicon()
    slots_by_word: dict[Word, list[tuple[Pattern, str]]] = {word: [] for word in lexicon}
    for pattern in read_patterns(lexicon):
        for slot, words in pattern.slots.items():
            for word in words:
                slots_by_word[word].append((pattern, slot))
    seen: set[tuple[str, str]] = set()  # (language, sentence)
    while True:
        for word in sorted(lexicon, key=lambda _: rng.random()):
            for _ in range(_MAX_ATTEMPTS):
                pattern, slot = _sample_item(slots_by_word[word], rng)
                slot_words = _fill_slots(pattern, slot, word, rng)
                if len(set(slot_words.values())) < len(slot_words):  # "The bank is near the bank."
                    continue
                triple = pattern.render_triple(slot_words)
                if len(triple["ja"]) > MAX_JAPANESE_LENGTH or not seen.isdisjoint(triple.items()):
                    continue
                seen.update(triple.items())
                yield triple
                break


def _fill_slots(pattern: Pattern, slot: str, word: Word, rng: random.Random) -> dict[str, Word]:
    """Returns a word for each slot of `pattern`, with `word` in `slot`."""
    slot_words = {slot: word}
    for name, candidates in pattern.slots.items():
        if name == slot:
            continue
        if name in pattern.links and (linked_slot := pattern.links[name][0]) in slot_words:
            candidates = pattern.links[linked_slot][1][slot_words[linked_slot]]
        slot_words[name] = _sample_item(candidates, rng)
    return slot_words


def _sample_item(items: Sequence[_T], rng: random.Random) -> _T:
    # Python keeps the sequence of random() the same across versions, but not of choice().
    return items[int(rng.random() * len(items))]
