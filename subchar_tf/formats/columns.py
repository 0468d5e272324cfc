"""Locates the source and the target among the names of columns, fields or languages."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import MAX_LINE_CHARACTERS
from subchar_tf.formats.column_names import ColumnName, parse_column_name
from subchar_tf.formats.plain_text import Pair, read_file
from subchar_tf.formats.settings import ReadingSettings

_MAX_CACHE_SIZE = 1000
_MAX_LISTED_NAMES, _MAX_LISTED_LENGTH = 50, 200

Value = TypeVar("Value")
SkipCallback = Callable[[str, Pair], None]  # takes the reason, and the text of the row


def _collapse_spaces(name: str) -> str:
    return " ".join(name.split())


def _find_unique_index(matches: Iterable[bool]) -> int | None:
    """Returns the index of the only true value in `matches`, or else None."""
    indices = [index for index, is_match in enumerate(matches) if is_match]
    return indices[0] if len(indices) == 1 else None


def _collect_scripts(names: Iterable[str]) -> set[str]:
    return {script for name in names if (script := parse_column_name(name).chinese_script)}


@dataclasses.dataclass(frozen=True)
class ReaderOptions:
    """The path of a file with both sides, and the languages and settings to read it with.

    A reader either yields a non-blank row or passes it to `on_skip`.
    """

    path: str
    languages: tuple[str, str]
    settings: ReadingSettings
    on_skip: SkipCallback

    @property
    def column_indices(self) -> list[int]:
        """The zero-based indices of a numeric --columns; otherwise empty."""
        return [int(column) - 1 for column in self.settings.columns if column.isdecimal()]

    def read_lines(self) -> Iterator[str]:
        """Yields the lines of `path`. One over `MAX_LINE_CHARACTERS` is skipped, and left blank."""
        for line in read_file(self.path, self.settings.get_encodings()[0]):
            if len(line) > MAX_LINE_CHARACTERS:
                self.on_skip("too_long", (line, ""))
                line = "\n"
            yield line.removeprefix("\ufeff")  # concatenated files have several BOMs

    def make_line_error(self, line_number: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {line_number}: {message}")

    def make_column_error(self, names: Iterable[str]) -> UserError:
        names = list(itertools.islice(names, _MAX_LISTED_NAMES))
        actual = ", ".join(repr(_collapse_spaces(name)[:_MAX_LISTED_LENGTH]) for name in names)
        if self._has_script_conflict(names):
            flag = "--source_lang" if self.languages[0] == "zh" else "--target_lang"
            return UserError(
                f"{self.path} has both Simplified and Traditional Chinese: {actual}. "
                f"Select one with {flag}=zh-Hans or {flag}=zh-Hant."
            )
        script = self.settings.chinese_script
        tags = [f"zh-{script}" if code == "zh" and script else code for code in self.languages]
        return UserError(
            f"{self.path}: cannot determine which of {actual} contain "
            f"{' and '.join(self.settings.columns or tags)}. "
            "Check the languages, or select two with --columns, by name or by 1-based index."
        )

    def _has_script_conflict(self, names: Iterable[str]) -> bool:
        """Whether `names` has both Chinese scripts, and no flag selects one of them."""
        is_selected = self.settings.columns or self.settings.chinese_script
        return "zh" in self.languages and not is_selected and len(_collect_scripts(names)) > 1

    def locate_sides(self, names: Sequence[str]) -> list[int | None]:
        """Returns the source and target indices in `names`; None where absent or ambiguous."""
        if self.column_indices:
            return [index if index < len(names) else None for index in self.column_indices]
        if columns := [_collapse_spaces(name).casefold() for name in self.settings.columns]:
            names = [_collapse_spaces(name).casefold() for name in names]
            return [_find_unique_index(name == column for name in names) for column in columns]
        return self.infer_sides(names)

    def infer_sides(self, names: Sequence[str]) -> list[int | None]:
        """Like `locate_sides`, but matches `names` by language or role, ignoring --columns."""
        parsed_names = list(map(parse_column_name, names))
        if script := self.settings.chinese_script:  # zh matches only in the absence of the script
            accepted = script if script in _collect_scripts(names) else None
            parsed_names = [
                name if name.language != "zh" or name.chinese_script == accepted else ColumnName()
                for name in parsed_names
            ]
        indices = [
            _find_unique_index(name.language == code for name in parsed_names)
            for code in self.languages
        ]
        role_indices = [
            _find_unique_index(name.role == role for name in parsed_names)
            for role in ("source", "target")
        ]
        return role_indices if None in indices and None not in role_indices else indices

    def select_sides(self, records: Iterable[Mapping[str, Value]]) -> Iterator[list[Value | None]]:
        """Yields both sides of each of `records`. Raises `UserError` if no record has both."""
        cache: dict[tuple[str, ...], list[int | None]] = {}
        seen_names: dict[str, None] = {}
        has_both_sides = False
        for record in records:
            if (names := tuple(record)) not in cache:
                cache = cache if len(cache) < _MAX_CACHE_SIZE else {}
                cache[names] = self.locate_sides(names)
                has_both_sides |= None not in cache[names]
                if len(seen_names) < _MAX_LISTED_NAMES:
                    seen_names |= dict.fromkeys(names)
                if self._has_script_conflict([*seen_names, *names]):
                    raise self.make_column_error(seen_names)
            sides = [None if index is None else record[names[index]] for index in cache[names]]
            if None in cache[names] and self._has_other_variant(names, cache[names]):
                self.on_skip("other_variant", (str(sides[0] or ""), str(sides[1] or "")))
            else:
                yield sides
        if seen_names and not has_both_sides:
            raise self.make_column_error(seen_names)

    def _has_other_variant(self, names: Sequence[str], indices: Sequence[int | None]) -> bool:
        """Whether a side that `indices` lacks is in `names` under another tag of its language."""
        missing = {code for code, index in zip(self.languages, indices) if index is None}
        return any(parse_column_name(name).language in missing for name in names)
