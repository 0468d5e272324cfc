"""Markdown tables, and the escaping of user text in reports."""

import re
from collections.abc import Callable, Iterable, Sequence

from tabulate import tabulate

# An underscore between two letters, as in ideo_finest, is not markup.
_MARKUP = re.compile(r"[&<>|\\`*\[\]~#$]|(?<![^\W_])_|_(?![^\W_])")


def escape_unprintable(text: str, is_printable: Callable[[str], bool] = str.isprintable) -> str:
    """Replaces each character that fails `is_printable` with its code point, as in `<U+0009>`."""
    return "".join(char if is_printable(char) else f"<U+{ord(char):04X}>" for char in text)


def escape_markdown(text: str) -> str:
    """Escapes `text` so that no part of it is parsed as Markdown or HTML."""
    # Uses character references, because a backslash does not escape `<` or `&` in TensorBoard.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", escape_unprintable(text))


def format_markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], alignment: str = "left"
) -> str:
    """Formats cells verbatim, so escape user text first. `alignment` skips the first column."""
    column_alignments = ["left", *[alignment] * (len(header) - 1)]
    return tabulate(rows, header, "pipe", disable_numparse=True, colalign=column_alignments)
