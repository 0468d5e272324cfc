"""Compiles a table of first-level structures into unique decompositions at each level.

A decomposition is a string of symbols in prefix order: ideographic description characters (IDCs),
components or strokes, and a numeric suffix if another character has the same symbols.
"""

import functools
import unicodedata
from collections.abc import Collection, Mapping

from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import HAN_BASIC, is_han

Decompositions = Mapping[str, str]  # from character to decomposition; values are unique

IDCS = "".join(map(chr, range(0x2FF0, 0x3000))) + "\u31ef"
STROKES = "".join(map(chr, range(0x31C0, 0x31E4)))
SUFFIX_DIGITS = "0123456789"
MAX_SYMBOLS = 500

_KANGXI_RADICALS = unicodedata.normalize("NFKC", "".join(map(chr, range(0x2F00, 0x2FD6))))
_RADICAL_FORMS = "亻刂忄扌氵灬犭礻衤罒耂艹辶阝王讠钅饣纟门马鸟鱼贝车页见"
RADICALS = frozenset(_KANGXI_RADICALS + _RADICAL_FORMS)


def strip_suffix(decomposition: str) -> str:
    return decomposition.rstrip(SUFFIX_DIGITS)


def _expand_entries(structures: Mapping[str, str], terminals: Collection[str]) -> dict[str, str]:
    """Recursively expands each entry down to `terminals` or to atomic symbols.

    `structures` must be acyclic, except for atomic entries, which map to themselves.
    """

    @functools.cache
    def expand_symbol(symbol: str) -> str:
        structure = structures.get(symbol, symbol)
        if symbol in terminals or structure == symbol:
            return symbol
        if len(symbols := "".join(map(expand_symbol, structure))) > MAX_SYMBOLS:
            raise UserError(f"The table expands {symbol} to over {MAX_SYMBOLS} symbols. Fix it.")
        return symbols

    try:
        return {character: expand_symbol(character) for character in structures}
    except RecursionError:
        raise UserError("The table nests its entries too deeply. Fix it.") from None


def make_unique(table: Mapping[str, str], reserved: Collection[str] = ()) -> dict[str, str]:
    """Appends numeric suffixes to entries of `table` that collide with each other or `reserved`.

    Suffixes follow code point order, the basic Han block first, so they depend on no corpus.
    """
    used, unique = set(reserved), {}
    last_suffix: dict[str, int] = {}
    for character in sorted(table, key=lambda char: (ord(char) not in HAN_BASIC, char)):
        decomposition = base = table[character]
        while decomposition in used:
            last_suffix[base] = last_suffix.get(base, 1) + 1
            decomposition = f"{base}{last_suffix[base]}"
        used.add(decomposition)
        unique[character] = decomposition
    return unique


def compile_level(structures: Mapping[str, str], level: str) -> dict[str, str]:
    """Returns the decompositions at `level` of all Han characters in `structures`.

    An entry with a single component is a variant of it, and is atomic except at `stroke`.
    """
    variants = {char for char, structure in structures.items() if len(structure) == 1}
    if level == "ideo":
        table = {char: char if char in variants else ids for char, ids in structures.items()}
    else:
        table = _expand_entries(structures, STROKES if level == "stroke" else RADICALS | variants)
    return make_unique({char: symbols for char, symbols in table.items() if is_han(char)})


def strip_idcs(table: Decompositions, reserved: Collection[str] = ()) -> dict[str, str]:
    """Removes the IDCs from `table`, and assigns new suffixes that avoid `reserved`."""
    deletions = dict.fromkeys(map(ord, IDCS + SUFFIX_DIGITS))
    return make_unique({char: ids.translate(deletions) for char, ids in table.items()}, reserved)


def serialize_table(decompositions: Decompositions) -> str:
    """Returns a line of all characters, followed by one line per decomposition."""
    return "\n".join(["".join(decompositions), *decompositions.values()])


def parse_table(text: str) -> dict[str, str]:
    characters, *decompositions = text.split("\n")
    return dict(zip(characters, decompositions, strict=True))
