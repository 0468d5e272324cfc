"""Decodes byte streams into lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from subchar_tf.core.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
_AFTER_TERMINATOR = re.compile(r"(?<=\n)|(?<=\r)(?=[^\n])")

# Replacing invalid bytes instead of raising lets the error message report their line number.
_INVALID_BYTES_MARKER = "\udfff"
codecs.register_error("subchar_tf.mark", lambda error: (_INVALID_BYTES_MARKER, error.end))


def decode_stream(stream: IO[bytes], encoding: str) -> IO[str]:
    """Decodes `stream`. Bytes that are invalid in `encoding` become a lone surrogate."""
    return io.TextIOWrapper(stream, encoding, "subchar_tf.mark", newline="\n")


def _split_lines(text: IO[str], max_size: int) -> Iterator[str]:
    """Yields the lines of `text`, truncated to `max_size` characters.

    Universal newlines would misalign a corpus with a stray CR in a sentence, so CR ends a line
    only if the text has several before its first LF, or has no LF.
    """
    chunk, remainder = text.readline(max_size), ""
    if chunk.rstrip("\r\n").count("\r") > chunk.endswith("\n"):
        while chunk:
            *lines, remainder = _AFTER_TERMINATOR.split(remainder + chunk)
            yield from (line[:max_size] for line in lines)
            remainder = remainder[:-1][:max_size] + remainder[-1:]
            chunk = text.readline(max_size)
        yield from filter(None, [remainder[:max_size]])
    while line := chunk:
        while len(chunk) == max_size and chunk[-1] != "\n":
            chunk = text.readline(max_size)
        yield line
        chunk = text.readline(max_size)


def read_lines(
    stream: IO[bytes],
    name: str,
    encoding: str = "utf-8",
    *,
    hint: str = "Convert it to UTF-8.",
    max_length: int = MAX_LINE_CHARACTERS,
) -> Iterator[str]:
    """Yields each line with its line ending, truncated to `max_length + 1` characters."""
    line_number = 1
    try:
        for line in _split_lines(decode_stream(stream, encoding), max_length + 1):
            if _INVALID_BYTES_MARKER in line:
                raise UnicodeError
            yield line
            line_number += 1
    except UnicodeError:  # The UTF-16 codec also raises it, for a missing byte-order mark.
        location = f"{name}, line {line_number}"
        raise UserError(f"{location}: the bytes are not {encoding.upper()}. {hint}") from None


def normalize_whitespace(line: str) -> str:
    """Removes byte-order marks, carriage returns and surrounding whitespace from `line`."""
    return line.replace("\ufeff", "").strip().replace("\r", " ")
