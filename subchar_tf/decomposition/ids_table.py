"""Parses the ideographic description sequences (IDS) of cjkvi-ids, CHISE and BabelStone.

A line is a code, a character, and one or more sequences: `U+4EE4  令  ⿱亽龴[G]  ⿱亼龴[TV]`.
"""

import fileinput
import graphlib
import re
import zlib
from collections.abc import Iterator, Mapping

from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import normalize_whitespace, read_lines
from subchar_tf.decomposition import compiler

_PLACEHOLDER = "〓"  # replaces a component that the table does not define
_EXAMPLE_ENTRY = "U+660E<tab>明<tab>⿰日月"
_ENTITY = r"&[\w+-]+;"
_ENTRY = re.compile(rf"[A-Za-z][\w+-]*\s+({_ENTITY}|\S)\s+(.+)")
# A region, CHISE's `@apparent=`, BabelStone's `^…$(GT)`, and the mark of an approximate sequence.
_ANNOTATION = re.compile(r"\[[^\]]*\]|^@?\w+=|^\^|\$.*|〾")
_UNKNOWN_COMPONENT = re.compile(r"[?？]|\{\d+\}")
_VARIANT_ENTITY = re.compile(r"&(?:[\w-]+-)?U(?:U|-[iv]\d+)?\+([0-9A-F]{4,5});")
_UNENCODED = re.compile(f"[①-⑳{_PLACEHOLDER}]")  # a circled number is a stroke count
_ARITY = dict.fromkeys(compiler.IDCS, 2) | {"⿲": 3, "⿳": 3, "\u2ffe": 1, "\u2fff": 1}


def _is_valid_ids(text: str) -> bool:
    """Whether `text` is exactly one IDS, with no ASCII outside its entity references."""
    open_operands = 1
    for symbol in re.sub(_ENTITY, _PLACEHOLDER, text):
        if not open_operands or symbol.isascii():
            return False
        open_operands += _ARITY.get(symbol, 0) - 1
    return not open_operands


def _read_table_lines(path: str) -> Iterator[str]:
    # Not `files.open_binary`, which would load TensorFlow.
    try:
        with fileinput.hook_compressed(path, "rb") as stream:
            yield from map(normalize_whitespace, read_lines(stream, path))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read --ids_table={path}: {cause}.") from None


def _parse_sequences(text: str, separator: str | None) -> list[str]:
    """Returns the well-formed sequences among the fields of `text`."""
    text = _VARIANT_ENTITY.sub(lambda match: chr(int(match[1], 16)), text)
    fields = _UNKNOWN_COMPONENT.sub(_PLACEHOLDER, text).split(separator)
    sequences = (_ANNOTATION.sub("", field.strip()) for field in fields)
    return [ids for ids in sequences if ids != _PLACEHOLDER and _is_valid_ids(ids)]


def _parse_entries(path: str) -> dict[str, list[str]]:
    """Maps each character or entity reference to its sequences, and counts the unusable lines."""
    entries, skipped_count, first_error = {}, 0, ""
    for line_number, line in enumerate(_read_table_lines(path), 1):
        if not line or line.startswith(("#", ";")):
            continue
        if not (entry := _ENTRY.fullmatch(line)):
            cause = f"{line[:40]!r} is not an entry like {_EXAMPLE_ENTRY}"
        elif sequences := _parse_sequences(entry[2], "\t" if "\t" in line else None):
            entries[entry[1]] = sequences
            continue
        else:
            cause = f"{entry[2][:40]!r} is not a complete IDS like ⿰日月"
        skipped_count += 1
        first_error = first_error or f"{path}, line {line_number}: {cause}."
    if skipped_count >= len(entries):  # the file is in another format
        raise UserError(first_error or f"{path} contains no entry like {_EXAMPLE_ENTRY}.")
    if skipped_count:
        log_message(f"Skipped {skipped_count:,} unusable line(s), starting with {first_error}")
    return entries


def read_structures(path: str) -> dict[str, str]:
    """Returns the first IDS of each character, preferring one without unencoded components."""
    entries = _parse_entries(path)

    def resolve_entities(sequence: str, ancestors: tuple[str, ...] = ()) -> str:
        def expand_entity(match: re.Match[str]) -> str:
            if (entity := match[0]) not in entries or entity in ancestors:
                return _PLACEHOLDER
            return resolve_entities(entries[entity][0], (*ancestors, entity))

        return re.sub(_ENTITY, expand_entity, sequence) if "&" in sequence else sequence

    return {
        name: min(map(resolve_entities, sequences), key=lambda ids: bool(_UNENCODED.search(ids)))
        for name, sequences in entries.items()
        if len(name) == 1
    }


def _break_cycles(structures: Mapping[str, str]) -> dict[str, str]:
    """Makes each character that transitively contains itself atomic: its own only component."""
    components = sorted(set("".join(structures.values())) & structures.keys())
    graph = {char: structures[char] for char in components if structures[char] != char}
    acyclic = dict(structures)
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return acyclic
        except graphlib.CycleError as error:
            for character in error.args[1][1:]:
                acyclic[character] = character
                del graph[character]


def _select_reducible(structures: Mapping[str, str], builtin: Mapping[str, str]) -> dict[str, str]:
    """Returns the entries whose components `structures` or `builtin` reduces to strokes."""
    selected = {char: ids for char, ids in _break_cycles(structures).items() if ids != char}
    while True:
        reducible = {*selected, *builtin, *compiler.STROKES, *compiler.IDCS}
        remaining = {char: ids for char, ids in selected.items() if reducible.issuperset(ids)}
        if len(remaining) == len(selected):
            return selected
        selected = remaining


def compile_table(path: str, level: str, builtin: compiler.Decompositions) -> dict[str, str]:
    """Compiles the table at `path` for `level`. Missing entries come from `builtin`."""
    structures = read_structures(path)
    fallback = {char: compiler.strip_suffix(symbols) for char, symbols in builtin.items()}
    if level == "stroke":
        return compiler.compile_level(fallback | _select_reducible(structures, fallback), level)
    return compiler.compile_level(_break_cycles(fallback | structures), level)
