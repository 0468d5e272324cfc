"""Trains a vocabulary, and compiles the tables of the in-graph tokenizer.

After the alphabet, up to three stages fill `--vocab_size`: merges inside characters, merges across
characters, and whole words. Each gets an equal fraction, plus what earlier stages left unused.
"""

import collections
import dataclasses
import itertools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from subchar_tf.decomposition.compiler import Decompositions
from subchar_tf.oov.variants import build_character_map
from subchar_tf.tokenization.vocabulary import (
    FIRST_BYTE,
    FIRST_DECOMPOSED_UNIT,
    PAD,
    RESERVED_PIECES,
    Kind,
    Piece,
    Vocabularies,
    Vocabulary,
)
from tfrecords_builder.vocabulary import subword_training
from tfrecords_builder.vocabulary.alphabet import build_alphabet, count_units, decompose_unit
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.subword_training import SubwordModel, learn_merges, to_placeholder
from tfrecords_builder.vocabulary.word_tokenizers import count_words

_MAX_PHRASE_LINES = 100_000  # per side; phrases rarely repeat, so the cost grows with the text

Counts = Mapping[str, int]


class _Side(NamedTuple):
    sentences: Sequence[str]
    language: str
    level: str
    forms: Mapping[int, str]  # the replacements of --char_map

    def map_characters(self, text: str) -> str:
        return unicodedata.normalize("NFC", text).translate(self.forms) if self.forms else text


def _count_inner_units(
    unit_counts: Mapping[str, Counts],
    tables: Mapping[str, Decompositions],
    alphabet: Sequence[Piece],
    merge_scope: str,
) -> Counts:
    """Counts, as placeholders, decomposed characters and at character scope also Latin words."""
    placeholders = {symbol: to_placeholder(index) for index, symbol in enumerate(alphabet)}
    counts: collections.Counter[str] = collections.Counter()
    for level in unit_counts.keys() - {"word"}:
        for unit, count in unit_counts[level].items():
            if merge_scope == "character" or unit in tables[level]:
                # A symbol outside the alphabet is encoded as bytes, so it splits its unit.
                symbols = decompose_unit(unit, tables[level])
                for run in "".join(placeholders.get(symbol, " ") for symbol in symbols).split():
                    counts[run] += count
    return counts


def _count_words(sides: Sequence[_Side]) -> Counts:
    counts: collections.Counter[str] = collections.Counter()
    for side in sides:
        # Tokenization precedes mapping, since a tokenizer only supports its language's forms.
        for word, count in count_words(side.sentences, side.language).items():
            counts[side.map_characters(word)] += count
    return counts


def _learn_outer_merges(
    sides: Sequence[_Side], max_merges: int, settings: VocabularySettings
) -> SubwordModel:
    """Learns at most `max_merges` pieces that span several characters."""
    if settings.merge_scope == "phrase":
        texts = (map(side.map_characters, side.sentences[:_MAX_PHRASE_LINES]) for side in sides)
        counts: Counts = count_units(itertools.chain(*texts), phrases=True)
        return learn_merges(counts, max_merges, settings.algorithm, phrases=True)
    counts = _count_words(sides)
    model = learn_merges(counts, max_merges, settings.algorithm)
    is_bpe = model.algorithm == "bpe"
    return subword_training.score_by_frequency(model.merged_pieces, counts) if is_bpe else model


def _select_words(sides: Sequence[_Side], max_words: int, pieces: Sequence[Piece]) -> SubwordModel:
    """Selects the words among `pieces`, and the `max_words` most frequent other words."""
    counts, existing = _count_words(sides), {text for kind, text in pieces if kind == Kind.TEXT}
    words = sorted((word for word in counts if len(word) > 1), key=lambda w: (-counts[w], w))
    selected = existing.union([word for word in words if word not in existing][:max_words])
    return subword_training.score_by_frequency([word for word in words if word in selected], counts)


def _segment_decompositions(
    table: Decompositions, alphabet: Sequence[Piece], model: SubwordModel
) -> tuple[np.ndarray, list[int]]:
    """Returns the concatenated piece ids of the decompositions in `table`, and their lengths."""
    placeholders = {symbol: to_placeholder(index) for index, symbol in enumerate(alphabet)}
    parts = {ord(text): value for (kind, text), value in placeholders.items() if kind == Kind.PART}
    ends = {text: value for (kind, text), value in placeholders.items() if kind == Kind.END}
    texts = [symbols[:-1].translate(parts) + ends[symbols[-1]] for symbols in table.values()]
    scored_pieces = model.score_pieces([*placeholders.values(), *model.merged_pieces])
    indices, lengths = subword_training.segment_texts(texts, scored_pieces, model.algorithm)
    return indices + len(RESERVED_PIECES), lengths


def _compile_vocabulary(
    pieces: Sequence[Piece],
    table: Decompositions,
    segmented_table: tuple[np.ndarray, list[int]],
    model: SubwordModel,
) -> Vocabulary:
    """Builds one level's vocabulary. Its literal `pieces` are characters, and those in `model`."""
    literal_ids = {
        text: index
        for index, (kind, text) in enumerate(pieces)
        if kind == Kind.TEXT and (text in model.scores if len(text) > 1 else text not in table)
    }
    table_ids, lengths = segmented_table
    id_groups = [[PAD, *range(FIRST_BYTE, FIRST_BYTE + 256)], table_ids, [*literal_ids.values()]]
    ids = np.concatenate([np.array(group, np.int32) for group in id_groups])
    row_splits = np.cumsum([0, *[1] * FIRST_DECOMPOSED_UNIT, *lengths, *[1] * len(literal_ids)])
    scored_units = model.score_for_unigram([*table, *literal_ids])
    sentencepiece_model = subword_training.serialize_model(scored_units, "unigram")
    return Vocabulary(tuple(pieces), table, sentencepiece_model, ids, row_splits)


def _train_jointly(sides: Sequence[_Side], settings: VocabularySettings) -> list[Vocabulary]:
    """Learns one list of pieces for all `sides`, and returns each side's vocabulary."""
    unit_counts = {}
    for level in sorted({side.level for side in sides}):
        texts = (map(side.map_characters, side.sentences) for side in sides if side.level == level)
        unit_counts[level] = count_units(itertools.chain(*texts))
    alphabet, tables = build_alphabet(unit_counts, settings)
    pieces, merge_scope = [*RESERVED_PIECES, *alphabet], settings.merge_scope
    word_sides = [side for side in sides if side.level == "word"]
    inner_sides = [side for side in sides if side.level != "word" and settings.merges]
    outer_sides = inner_sides if merge_scope != "character" else []

    def get_stage_size(*later_stages: Sequence[_Side]) -> int:
        return (settings.resolve_vocab_size() - len(pieces)) // (1 + sum(map(bool, later_stages)))

    def to_piece(placeholders: str) -> Piece:
        symbols = [alphabet[index] for index in map(subword_training.to_symbol_index, placeholders)]
        return Piece(symbols[-1].kind, "".join(symbol.text for symbol in symbols))

    counts = _count_inner_units(unit_counts, tables, alphabet, merge_scope) if inner_sides else {}
    inner_model = learn_merges(counts, get_stage_size(outer_sides, word_sides), settings.algorithm)
    pieces += map(to_piece, inner_model.merged_pieces)
    scored_pieces = zip(map(to_piece, inner_model.scores), inner_model.scores.values())
    literal_scores = {text: score for (kind, text), score in scored_pieces if kind == Kind.TEXT}
    outer_model = word_model = inner_model._replace(scores=literal_scores)
    if outer_sides:
        outer_model = _learn_outer_merges(outer_sides, get_stage_size(word_sides), settings)
        pieces += (Piece(Kind.TEXT, text) for text in outer_model.merged_pieces)
    if word_sides:
        word_model = _select_words(word_sides, get_stage_size(), pieces)
        pieces += (Piece(Kind.TEXT, word) for word in word_model.merged_pieces)
        pieces = list(dict.fromkeys(pieces))

    vocabularies, saved_flags = {}, settings.to_portable_dict()
    for level, table in tables.items():
        segmented_table = _segment_decompositions(table, alphabet, inner_model)
        model = word_model if level == "word" else outer_model
        vocabulary = _compile_vocabulary(pieces, table, segmented_table, model)
        vocabularies[level] = dataclasses.replace(vocabulary, saved_flags=saved_flags)
    return [vocabularies[side.level] for side in sides]


def train_vocabularies(
    sample: Sequence[tuple[str, str]],
    settings: VocabularySettings,
    languages: tuple[str, str] = ("ja", "zh"),
) -> Vocabularies:
    """Trains on the pairs in `sample`. `languages` affects word tokenization and --char_map."""
    char_map = dict(build_character_map(*languages)) if settings.char_map else {}
    texts = ([pair[side] for pair in sample] for side in range(2))
    sides = list(map(_Side, texts, languages, settings.levels, (str.maketrans(char_map), {})))
    groups = [sides] if settings.joint_vocab else [[side] for side in sides]
    source, target = itertools.chain(*(_train_jointly(group, settings) for group in groups))
    if char_map:
        model = subword_training.add_replacements(source.sentencepiece_model, char_map)
        source = dataclasses.replace(source, sentencepiece_model=model)
    return Vocabularies(source, target)
