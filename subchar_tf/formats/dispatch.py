"""Expands file patterns, and selects the reader for each file."""

import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import normalize_whitespace
from subchar_tf.formats import delimited
from subchar_tf.formats.columns import ReaderOptions, SkipCallback
from subchar_tf.formats.json_records import read_json
from subchar_tf.formats.plain_text import Pair, read_aligned
from subchar_tf.formats.settings import FORMATS, ReadingSettings
from subchar_tf.formats.tmx import read_tmx

_FORMAT_ALIASES = {"tab": "tsv", "ndjson": "jsonl"}
_GLOB_CHARACTER = r"[*?\[]"
_LINE_BREAK = re.compile(r"[ \t\r]*\n\s*")
_READERS: dict[str, Callable[[ReaderOptions], Iterator[Pair]]] = {
    "tsv": delimited.read_tsv,
    "csv": delimited.read_csv,
    "json": read_json,
    "jsonl": read_json,
    "tmx": read_tmx,
    "aspec": delimited.read_aspec,
    "txt": delimited.read_txt,
}


def _escape_existing_parent(pattern: str) -> str:
    """Escapes the longest leading part of `pattern` that is an existing directory."""
    parent = pattern
    while re.search(_GLOB_CHARACTER, parent := os.path.dirname(parent)):
        if files.path_exists(parent):
            return glob.escape(parent) + pattern[len(parent) :]
    return pattern


def expand_glob(pattern: str) -> list[str]:
    """Returns the sorted paths that match `pattern`. An existing file or directory is literal."""
    with files.wrap_io_errors("read", pattern):
        if not re.search(_GLOB_CHARACTER, pattern) or files.path_exists(pattern):
            return [pattern]
        matches = files.gfile.glob(_escape_existing_parent(pattern))
        if paths := [path for path in matches if not files.is_directory(path)]:
            return sorted(paths)
    raise UserError(f"No file matches {pattern}. Check the path.")


def _infer_format(path: str) -> str:
    stem, extension = os.path.splitext(path.lower())
    extension = (os.path.splitext(stem)[1] if extension in files.DECOMPRESSORS else extension)[1:]
    if (format_name := _FORMAT_ALIASES.get(extension, extension)) in _READERS:
        return format_name
    raise UserError(
        f"Cannot infer the format of {path} from its extension. If it is one of "
        f"{', '.join(FORMATS)}, add --format; otherwise convert it."
    )


def _join_lines(text: str) -> str:
    text = normalize_whitespace(text)
    return _LINE_BREAK.sub(" ", text) if "\n" in text else text


def _read_both_sides(options: ReaderOptions) -> Iterator[Pair]:
    if len(set(options.settings.encoding)) > 1:
        raise UserError(f"{options.path} contains both sides, so --encoding takes one value.")
    format_name, is_empty = options.settings.format or _infer_format(options.path), True
    for source, target in _READERS[format_name](options):
        is_empty = False
        yield _join_lines(source), _join_lines(target)
    if is_empty:
        raise UserError(f"{options.path} contains no pairs. Check the path and --format.")


def read_pairs(
    patterns: Sequence[str],
    languages: tuple[str, str],
    settings: ReadingSettings,
    on_skip: SkipCallback = lambda reason, pair: None,
) -> Iterator[Pair]:
    """Reads a corpus from two line-aligned `patterns`, or from one whose files have both sides.

    Each non-blank row that is not yielded, such as a header, is passed to `on_skip`.
    """
    sides = [expand_glob(pattern) for pattern in patterns]
    if len(sides[0]) != len(sides[-1]):
        raise UserError(
            f"{patterns[0]} matches {len(sides[0])} files but {patterns[1]} matches "
            f"{len(sides[1])}. Each source file needs a target file."
        )
    return itertools.chain.from_iterable(
        read_aligned(paths[0], paths[1], settings.get_encodings())
        if len(paths) == 2
        else _read_both_sides(ReaderOptions(paths[0], languages, settings, on_skip))
        for paths in zip(*sides)
    )
