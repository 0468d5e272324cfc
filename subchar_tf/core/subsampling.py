"""Deterministic subsets."""

from typing import TypeVar

T = TypeVar("T")


def subsample_evenly(items: list[T], count: int) -> list[T]:
    """Returns up to `count` evenly spaced `items`, starting with the first."""
    return items[:: max(len(items) // count, 1)][:count]
