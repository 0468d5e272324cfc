"""Dropout whose masks are a pure function of a seed, so that a resumed run repeats them."""

import contextlib
import contextvars
import itertools
from collections.abc import Iterator
from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.layers.base import Layer
from subchar_tf.ops.dropout import apply_dropout

_seeds: contextvars.ContextVar[Iterator[tf.Tensor]] = contextvars.ContextVar("dropout_seeds")


@contextlib.contextmanager
def seed_dropout(seed: tf.Tensor) -> Iterator[None]:
    """Derives the mask of each `Dropout` call inside from `seed` (int64 [2]) and its order."""
    offsets = (tf.constant([index << 48, 0], tf.int64) for index in itertools.count(1))
    token = _seeds.set(seed + offset for offset in offsets)
    try:
        yield
    finally:
        _seeds.reset(token)


class Dropout(Layer):
    """Outside `seed_dropout`, it draws its masks from TensorFlow's global generator."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return x
        seeds = _seeds.get(None)
        seed = next(seeds) if seeds else tf.random.uniform([2], 0, 2**62, tf.int64)
        return apply_dropout(x, self.rate, seed)
