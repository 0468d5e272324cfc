"""Plain text, one sentence per line: one monolingual file, or two line-aligned ones."""

import itertools
from collections.abc import Iterator
from typing import IO

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import normalize_whitespace, read_lines

Pair = tuple[str, str]

MAX_SENTENCE_CHARACTERS = 10_000
ENCODING_HINT = "Set --encoding, for example to utf-16, gb18030 or cp932 (Shift-JIS)."


def read_stream(stream: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """Yields the lines of `stream` with their terminators, as `read_lines` does."""
    lines = read_lines(stream, name, encoding, hint=ENCODING_HINT)
    for first_line in itertools.islice(lines, 1):
        if "\0" in first_line:
            raise UserError(f"{name}, line 1: this is not {encoding} text. {ENCODING_HINT}")
        yield first_line
    yield from lines


def read_file(path: str, encoding: str) -> Iterator[str]:
    with files.open_binary(path) as stream:
        yield from read_stream(stream, path, encoding)


def read_sentences(path: str, encoding: str = "utf-8") -> Iterator[str]:
    return map(normalize_whitespace, read_file(path, encoding))


def read_aligned(
    source_path: str, target_path: str, encodings: tuple[str, str] = ("utf-8", "utf-8")
) -> Iterator[Pair]:
    """Yields pairs of lines. Raises `UserError` if the files are empty or differ in length."""
    pairs = itertools.zip_longest(*map(read_sentences, (source_path, target_path), encodings))
    count = 0
    for source, target in pairs:
        if source is None or target is None:
            # Trailing blank lines in one file do not affect the alignment.
            max_count, is_blank = count, True
            for pair in itertools.chain([(source, target)], pairs):
                max_count, is_blank = max_count + 1, is_blank and not any(pair)
            if is_blank and count:
                return
            counts = (count, max_count) if source is None else (max_count, count)
            raise UserError(
                f"{source_path} has {counts[0]:,} lines but {target_path} has {counts[1]:,}. "
                "Line n of one must translate line n of the other."
            )
        count += 1
        yield source, target
    if not count:
        raise UserError(f"{source_path} and {target_path} are empty. Check the paths.")
