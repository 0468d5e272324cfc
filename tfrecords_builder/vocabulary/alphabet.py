"""Counts the units that bound merges, and selects the symbols that pieces consist of."""

import collections
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import HAN_BASIC, HAN_EXTENSION_A, HAN_SUPPLEMENTARY, format_ranges
from subchar_tf.decomposition import compiler
from subchar_tf.decomposition.compiler import Decompositions
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions
from subchar_tf.tokenization.vocabulary import RESERVED_PIECES, Kind, Piece
from tfrecords_builder.vocabulary.settings import VocabularySettings

# A word in an alphabetic script or an ASCII symbol, with its leading space.
_WORD = re.compile(" ?[A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ]{1,40}| [!-~]")
_HAN_RANGES = format_ranges(HAN_EXTENSION_A, HAN_BASIC, HAN_SUPPLEMENTARY)
_PHRASE = re.compile(f"{_WORD.pattern}|[々ぁ-ゞァ-ヺー-ヾ{_HAN_RANGES}]{{2,64}}")
_COVERAGE = 0.9995


def count_units(sentences: Iterable[str], *, phrases: bool = False) -> collections.Counter[str]:
    """Counts alphabetic words and single characters; with `phrases`, also runs of Han and kana."""
    pattern = _PHRASE if phrases else _WORD
    text = unicodedata.normalize("NFC", "\n".join(sentences))
    unit_counts = collections.Counter(pattern.findall(text))
    unit_counts.update(pattern.sub("", text))
    del unit_counts["\n"], unit_counts["\0"]  # SentencePiece rejects pieces that contain NUL
    return unit_counts


def decompose_unit(unit: str, decompositions: Decompositions) -> list[Piece]:
    """Returns the symbols of `unit` as pieces. A decomposition ends with a `Kind.END` piece."""
    if unit not in decompositions:
        return [Piece(Kind.TEXT, character) for character in unit]
    *parts, end = list(decompositions[unit])
    return [*(Piece(Kind.PART, symbol) for symbol in parts), Piece(Kind.END, end)]


def _collect_symbols(decompositions: Decompositions) -> set[Piece]:
    """Returns the symbols of `decompositions`, and the digits of the disambiguation suffixes."""
    digits = set(compiler.SUFFIX_DIGITS if decompositions else "")
    parts = digits.union("".join(symbols[:-1] for symbols in decompositions.values()))
    ends = digits.union(symbols[-1] for symbols in decompositions.values())
    return {Piece(Kind.PART, part) for part in parts} | {Piece(Kind.END, end) for end in ends}


def _select_symbols(
    required: Collection[Piece], counts: Mapping[Piece, int], vocab_size: int, *, merges: bool
) -> list[Piece]:
    """Returns the `required` and the frequent symbols, raising if they exceed `vocab_size`.

    Rare symbols fill the remaining size, or half of it with `merges`.
    """
    optional = sorted(set(counts) - set(required), key=lambda piece: (-counts[piece], piece))
    max_uncovered = (1 - _COVERAGE) * sum(counts.values())
    tail_counts = itertools.accumulate(counts[piece] for piece in reversed(optional))
    frequent_count = sum(count > max_uncovered for count in tail_counts)
    min_vocab_size = len(RESERVED_PIECES) + len(required) + frequent_count
    if min_vocab_size > vocab_size:
        raise UserError(
            f"--vocab_size={vocab_size} is too small: the symbols of this corpus and level require "
            f"{min_vocab_size} pieces before any merge. Use at least that."
        )
    rare_count = (vocab_size - min_vocab_size) // (2 if merges else 1)
    return [*sorted(required), *optional[: frequent_count + rare_count]]


def _restrict_table(
    table: Decompositions, fine_table: Decompositions, alphabet: Collection[Piece]
) -> Decompositions:
    """Decomposes, with `fine_table`, the components in `table` that `alphabet` lacks.

    A character that still has a symbol outside `alphabet` is omitted, so it falls back to bytes.
    """
    parts = {text for kind, text in alphabet if kind == Kind.PART}
    ends = {text for kind, text in alphabet if kind == Kind.END}

    def is_covered(symbols: str) -> bool:
        return symbols[-1] in ends and parts.issuperset(symbols[:-1])

    def expand_symbol(symbol: str, valid: set[str]) -> str:
        return symbol if symbol in valid else compiler.strip_suffix(fine_table.get(symbol, symbol))

    def refine_character(character: str) -> str:
        *prefix, end = list(compiler.strip_suffix(table[character]))
        symbols = "".join(expand_symbol(part, parts) for part in prefix) + expand_symbol(end, ends)
        return symbols if is_covered(symbols) else compiler.strip_suffix(fine_table[character])

    covered = {character: symbols for character, symbols in table.items() if is_covered(symbols)}
    uncovered = (character for character in table if character not in covered)
    refined = {character: refine_character(character) for character in uncovered}
    unique = compiler.make_unique(refined, covered.values()).items()
    return covered | {character: symbols for character, symbols in unique if is_covered(symbols)}


def build_alphabet(
    unit_counts: Mapping[str, Mapping[str, int]], settings: VocabularySettings
) -> tuple[list[Piece], dict[str, Decompositions]]:
    """Returns the alphabet for each level's `unit_counts`, and the decompositions it covers."""

    def load_table(level: str) -> Decompositions:
        return load_decompositions(DecompositionSettings.for_level(level, settings.to_dict()))

    required: set[Piece] = set()
    counts: collections.Counter[Piece] = collections.Counter()
    tables = {level: load_table(level) for level in unit_counts}
    for level, table in tables.items():
        # `ideo` has too many components to require them all.
        required |= _collect_symbols(load_table("ideo_finest") if level == "ideo" else table)
        for unit, count in unit_counts[level].items():
            for symbol in decompose_unit(unit, table):
                counts[symbol] += count
    vocab_size = settings.resolve_vocab_size()
    alphabet = _select_symbols(required, counts, vocab_size, merges=settings.merges)
    if "ideo" in tables:
        tables["ideo"] = _restrict_table(tables["ideo"], load_table("ideo_finest"), alphabet)
    return alphabet, tables
