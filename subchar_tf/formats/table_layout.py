"""Finds the header and the two text columns of a table, and extracts its pairs."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import HAN_OR_KANA, LETTER
from subchar_tf.formats.column_names import parse_column_name
from subchar_tf.formats.columns import ReaderOptions
from subchar_tf.formats.plain_text import Pair

SAMPLE_SIZE = 200  # the number of rows from which a table's layout is detected

Row = tuple[int, list[str]]  # the line number at which a row starts, and its cells


class _Layout(NamedTuple):
    source_index: int
    target_index: int
    column_count: int | None  # a row with more cells has a separator inside a sentence
    header: Pair | None = None

    def select_pair(self, cells: list[str]) -> Pair:
        source = cells[self.source_index] if self.source_index < len(cells) else ""
        target = cells[self.target_index] if self.target_index < len(cells) else ""
        return source.strip(), target.strip()

    def has_extra_cells(self, cells: list[str]) -> bool:
        return bool(self.column_count and "".join(cells[self.column_count :]).strip())

    def is_title(self, cells: list[str]) -> bool:
        """Whether `cells`, which no pair or header precedes, are a title or metadata."""
        pair = self.select_pair(cells)
        if self.header and (self.has_extra_cells(cells) or not _is_typical_pair(*pair)):
            return True
        return not all(pair)


def find_mode(values: Iterable[int]) -> tuple[int, int]:
    """Returns the most frequent of `values` (the largest in a tie), and its count."""
    return max(collections.Counter(values).items(), key=lambda item: item[::-1], default=(0, 0))


def _is_text_column(rows: Sequence[list[str]], index: int, column_count: int) -> bool:
    """Whether column `index` is not row numbers or, among over two, has letters in 1 of 3 rows."""
    cells = [row[index].strip() for row in rows if index < len(row)]
    if column_count == 2:
        return 2 * sum(map(str.isdecimal, cells)) <= len(cells)
    return 3 * sum(bool(LETTER.search(cell)) for cell in cells) > len(rows)


def _is_typical_pair(source: str, target: str) -> bool:
    """Whether the sides have Han or kana, or are the same name or number, unlike `Date, 2024`."""
    return source == target or bool(HAN_OR_KANA.search(source + target))


def _is_partial_header(cells: list[str]) -> bool:
    """Whether `cells`, which do not locate both sides, are column names, such as `id, ja`."""
    names = list(map(parse_column_name, cells))
    languages = [name.language for name in names if name.language]
    label_count = sum(bool(name.language or name.role) for name in names)
    if len(languages) == 2 and len(set(languages)) == 1 and HAN_OR_KANA.search("".join(cells)):
        return False  # a pair: 日本語, Japanese
    is_positional = label_count == 2 and len(languages) < 2  # Source, Chinese
    return label_count > 0 and not is_positional


def _find_header(rows: Sequence[list[str]], options: ReaderOptions) -> _Layout | None:
    for cells in rows:
        source, target = options.locate_sides(cells)
        if source is not None and target is not None:
            layout = _Layout(source, target, len(cells))
            header = layout.select_pair(cells)
            # Language tags in nearly every row are data: `jpn, 猫, eng, cat`.
            if any(layout.select_pair(row) != header for row in rows) or len(rows) == 1:
                return layout._replace(header=header)
    return None


def _detect_layout(rows: Sequence[list[str]], options: ReaderOptions) -> _Layout:
    indices = options.column_indices
    if not indices and (layout := _find_header(rows, options)):
        return layout
    column_count, _ = find_mode(map(len, rows))
    if column_count == 1:
        raise UserError(
            f"{options.path} has one column. Check its separator against --format, "
            "or pass line-aligned files, as with --train_source and --train_target."
        )
    full_rows = (row for row in rows if len(row) >= column_count and sum(map(bool, row)) > 1)
    first_row = next(full_rows, rows[0])  # below any title
    if not options.settings.columns and not _is_partial_header(first_row):
        indices = [i for i in range(column_count) if _is_text_column(rows, i, column_count)]
    if len(indices) != 2 or max(indices) >= column_count:
        raise options.make_column_error(first_row)
    layout = _Layout(indices[0], indices[1], None if options.column_indices else column_count)
    pair = layout.select_pair(first_row)
    if not _is_typical_pair(*pair) or None not in options.infer_sides(first_row):
        return layout._replace(header=pair)
    return layout


def extract_pairs(rows: Iterable[Row], options: ReaderOptions) -> Iterator[Pair]:
    """Yields the pairs of `rows`. Titles and headers go to `options.on_skip`."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    if not (head := list(itertools.islice(rows, SAMPLE_SIZE))):
        return
    layout = _detect_layout([cells for _, cells in head], options)
    may_be_title = True
    for line_number, cells in itertools.chain(head, rows):
        pair = layout.select_pair(cells)
        if pair == layout.header:  # concatenated files repeat the header
            options.on_skip("header", pair)
        elif may_be_title and layout.is_title(cells):
            options.on_skip("header", pair)
            continue
        elif layout.has_extra_cells(cells):
            columns = f"--columns={layout.source_index + 1},{layout.target_index + 1}"
            raise options.make_line_error(
                line_number,
                f"the row has {len(cells)} cells, expected {layout.column_count}. Quote sentences "
                f"that contain the separator, or select cells with {columns}.",
            )
        else:
            yield pair
        may_be_title = False
