"""TSV, CSV and ASPEC's ` ||| ` files: one pair per row."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from subchar_tf.core.languages import LETTER
from subchar_tf.core.line_reader import MAX_LINE_CHARACTERS
from subchar_tf.formats.columns import ReaderOptions
from subchar_tf.formats.plain_text import Pair
from subchar_tf.formats.table_layout import SAMPLE_SIZE, Row, extract_pairs, find_mode

_ASPEC_SEPARATOR = re.compile(r"(?<!\S)\|\|\|(?!\S)")  # an empty field may lack its space
_UNSPACED_SEPARATOR = re.compile(r"\|\|\|")
_QUOTED_CELL = r'"(?:[^"]|"")*+"'
_VALID_QUOTING = re.compile(rf'(?:(?:{_QUOTED_CELL}|[^"\t\r\n]*+)(?:[\t\r\n]|\Z))*+')

csv.field_size_limit(MAX_LINE_CHARACTERS)


def _parse_quoted_rows(
    lines: Iterable[str], delimiter: str, options: ReaderOptions, first_line_number: int = 1
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = first_line_number
    try:
        for cells in reader:
            yield line_number, cells
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        message = f'{error!s:.60}. Enclose the cell in ", and double each " inside it.'
        raise options.make_line_error(line_number, message) from None


def _uses_quotes(text: str, line_number: int, options: ReaderOptions) -> bool:
    """Distinguishes spreadsheet quoting from quoted speech, which TSV corpora rarely escape."""
    if not _VALID_QUOTING.fullmatch(text):
        return False
    cells = re.findall(_QUOTED_CELL, text)
    has_escapes = any('"' in cell[1:-1] for cell in cells)
    # Speech that continues in the next row also spans a tab.
    has_line_breaks = any("\n" in cell and "\t" not in cell for cell in cells)
    if has_escapes or has_line_breaks or not LETTER.search(re.sub(_QUOTED_CELL, "", text)):
        return True
    raise options.make_line_error(
        line_number,
        "a cell is in quotation marks. "
        "Add --quotes if a spreadsheet added them, or --noquotes if they are part of the text.",
    )


def _parse_tsv_rows(lines: Iterator[str], options: ReaderOptions) -> Iterator[Row]:
    quotes = options.settings.quotes
    for line_number, line in enumerate(lines, 1):
        if quotes is not False and '"' in line:
            head = [line, *itertools.islice(lines, SAMPLE_SIZE)]
            remaining_lines = itertools.chain(head, lines)
            if quotes or _uses_quotes("".join(head), line_number, options):
                yield from _parse_quoted_rows(remaining_lines, "\t", options, line_number)
            else:
                yield from enumerate((line.split("\t") for line in remaining_lines), line_number)
            return
        yield line_number, line.split("\t")


def read_tsv(options: ReaderOptions) -> Iterator[Pair]:
    return extract_pairs(_parse_tsv_rows(options.read_lines(), options), options)


def read_csv(options: ReaderOptions) -> Iterator[Pair]:
    lines = options.read_lines()
    head = list(itertools.islice(lines, SAMPLE_SIZE))
    unquoted_lines = re.sub(_QUOTED_CELL, "", "".join(head)).splitlines()

    def count_consistent_rows(delimiter: str) -> int:
        return find_mode(filter(None, (line.count(delimiter) for line in unquoted_lines)))[1]

    # A spreadsheet's delimiter depends on the locale. In a tie, commas are part of the text.
    delimiter = max("\t;|,", key=count_consistent_rows)
    rows = _parse_quoted_rows(itertools.chain(head, lines), delimiter, options)
    return extract_pairs(rows, options)


def _parse_aspec_lines(lines: Iterator[str], options: ReaderOptions) -> Iterator[Pair]:
    """Yields the last two fields of `lines`. If an identifier precedes them, Japanese is first."""
    field_count, indices = 0, options.column_indices
    if options.settings.columns and not indices:
        raise options.make_line_error(1, "the fields have no names. Use numbers in --columns.")
    head = list(itertools.islice(lines, SAMPLE_SIZE))
    separator = _ASPEC_SEPARATOR if any(map(_ASPEC_SEPARATOR.search, head)) else _UNSPACED_SEPARATOR
    for line_number, line in enumerate(itertools.chain(head, lines), 1):
        if not line.strip():
            continue
        fields = separator.split(line)
        if not field_count:
            field_count = max(len(fields), 2, *(index + 1 for index in indices))
            is_reversed = field_count > 2 and options.languages[1] == "ja"
            indices = indices or ([-1, -2] if is_reversed else [-2, -1])
        if len(fields) != field_count:
            message = f"expected {field_count} fields between ' ||| ', not {len(fields)}."
            raise options.make_line_error(line_number, f"{message} Fix the line.")
        yield fields[indices[0]], fields[indices[1]]


def read_aspec(options: ReaderOptions) -> Iterator[Pair]:
    return _parse_aspec_lines(options.read_lines(), options)


def read_txt(options: ReaderOptions) -> Iterator[Pair]:
    """Reads ASPEC or a spreadsheet's TSV, which both use the .txt extension."""
    lines = options.read_lines()
    head = list(itertools.islice(lines, 20))
    tsv_lines = [line for line in head if "\t" in line and not _ASPEC_SEPARATOR.search(line)]
    lines = itertools.chain(head, lines)
    if sum("|||" in line for line in head) > len(tsv_lines):
        return _parse_aspec_lines(lines, options)
    return extract_pairs(_parse_tsv_rows(lines, options), options)
