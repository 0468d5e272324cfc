"""Parses a grid file: flags common to all runs, and axes whose entries add more flags."""

import itertools
import re
import tomllib
from collections.abc import Mapping
from typing import Any, NamedTuple

from subchar_tf.core import files
from subchar_tf.core.errors import UserError

_KEY_TYPES = {"title": str, "seeds": list, "flags": dict, "axes": dict, "published": dict}
_ENTRY_NAME = re.compile(r"\w[\w.+-]*")


class Cell(NamedTuple):
    """One set of flags, which is run once per seed."""

    coordinates: tuple[str, ...]  # one entry name per axis
    flags: Mapping[str, Any]
    seeds: tuple[int, ...]
    published_bleu: float | None

    @property
    def name(self) -> str:
        return "/".join(self.coordinates)


class Grid(NamedTuple):
    title: str
    cells: list[Cell]

    def get_baseline(self, cell: Cell) -> Cell:
        """Returns the cell with the coordinates of `cell` and the first entry of the last axis."""
        return next(base for base in self.cells if base.coordinates[:-1] == cell.coordinates[:-1])


def _validate_document(document: Mapping[str, Any]) -> None:
    for key, value in document.items():
        if not isinstance(value, _KEY_TYPES.get(key, ())):
            raise ValueError(f"{key} is unknown or of the wrong type; use {', '.join(_KEY_TYPES)}")
    axes = document.get("axes")
    if not axes or not all(isinstance(axis, dict) and axis for axis in axes.values()):
        raise ValueError('it needs a table such as [axes.level] with char = { level = "char" }')
    for name, flags in (entry for axis in axes.values() for entry in axis.items()):
        if not _ENTRY_NAME.fullmatch(name) or not isinstance(flags, dict):
            raise ValueError(f"{name!r} must be an alphanumeric name with a table of flags")
        if nested := next((key for key, value in flags.items() if isinstance(value, dict)), None):
            raise ValueError(f'a name with a dot needs quotes, as in "{name}.{nested}"')


def _expand_cells(document: Mapping[str, Any]) -> list[Cell]:
    cells, published = [], dict(document.get("published", {}))
    for entries in itertools.product(*(axis.items() for axis in document["axes"].values())):
        coordinates = tuple(name for name, _ in entries)
        flags = {"seeds": document.get("seeds", [0]), **document.get("flags", {})}
        for _, entry_flags in entries:
            flags |= entry_flags
        seeds, bleu = flags.pop("seeds"), published.pop("/".join(coordinates), None)
        if not (isinstance(seeds, list) and {*map(type, seeds)} == {int}) or "seed" in flags:
            raise ValueError("specify seeds as a list of integers, as in seeds = [1, 2, 3]")
        if not isinstance(bleu, int | float | None):
            raise ValueError(f"the published score {bleu!r} is not a number")
        cells.append(Cell(coordinates, flags, tuple(dict.fromkeys(seeds)), bleu))
    if published:
        raise ValueError(f"[published] names {min(published)!r}, which is not in the grid")
    return cells


def read_grid(path: str) -> Grid:
    try:
        document = tomllib.loads(files.read_bytes(path).decode("utf-8-sig"))
        _validate_document(document)
        return Grid(document.get("title", "Results"), _expand_cells(document))
    except ValueError as error:
        raise UserError(f"{path} is not a grid in UTF-8 TOML: {error}.") from None
