"""Caches of tensors that are derived from weights: casts, transposes and composed tables."""

import contextlib
import contextvars
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import NamedTuple

from subchar_tf.core.backend import keras, tf

Compute = Callable[[], tf.Tensor]
WeightCache = Callable[[str, Compute], tf.Tensor]
"""(key, the function that computes the entry) -> the entry."""

_active: contextvars.ContextVar[tuple[WeightCache | None, bool]]
_active = contextvars.ContextVar("weight_cache", default=(None, False))


class DerivedWeight(NamedTuple):
    """A matrix that is computed from weights. With a cache, it costs no more than a weight."""

    path: str
    shape: tuple[int, int]
    compute: Compute
    dtype: str = "float32"


@contextlib.contextmanager
def use_weight_cache(cache: WeightCache, *, training: bool = False) -> Iterator[None]:
    """Activates `cache`. With `training`, it holds `DerivedWeight`s only, and gradients flow."""
    token = _active.set((cache, training))
    try:
        yield
    finally:
        _active.reset(token)


def get_inference_cache() -> WeightCache | None:
    cache, training = _active.get()
    return None if training else cache


def read_weight(weight: keras.Variable | DerivedWeight) -> tf.Tensor:
    if not isinstance(weight, DerivedWeight):
        return tf.convert_to_tensor(weight)
    cache, _ = _active.get()
    return cache(f"{weight.path}/derived", weight.compute) if cache else weight.compute()


class PerCallWeightCache:
    """For weights that change: computes each entry once a call, outside the loops that read it."""

    def __init__(self) -> None:
        graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
        self._outer_scope = graph.as_default if graph else contextlib.nullcontext
        self._entries: dict[str, tf.Tensor] = {}

    def __call__(self, key: str, compute: Compute) -> tf.Tensor:
        if key not in self._entries:
            with self._outer_scope():
                self._entries[key] = compute()
        return self._entries[key]


class _PersistentEntry(tf.saved_model.experimental.TrackableResource):
    """A variable that a SavedModel does not store, but computes when it is loaded."""

    def __init__(self, compute: Compute) -> None:
        super().__init__()
        self._compute, self._name = compute, f"weight_cache_{uuid.uuid4().hex}"
        value = compute()
        self._dtype, self._shape = value.dtype, value.shape
        tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=value)

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.VarHandleOp(dtype=self._dtype, shape=self._shape, shared_name=self._name)

    def _initialize(self) -> None:
        tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=self._compute())

    def _destroy_resource(self) -> None:
        # Not in an export: callers keep a signature and release the object that owns it.
        if tf.executing_eagerly():
            tf.raw_ops.DestroyResourceOp(resource=self.resource_handle)

    def read(self) -> tf.Tensor:
        value = tf.raw_ops.ReadVariableOp(resource=self.resource_handle, dtype=self._dtype)
        value.set_shape(self._shape)
        return value


class PersistentWeightCache(tf.Module):
    """For frozen weights: computes each entry once. An export must track this object."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: dict[str, _PersistentEntry] = {}
        self._lock = threading.Lock()

    def __call__(self, key: str, compute: Compute) -> tf.Tensor:
        with self._lock, tf.init_scope():
            if key not in self._entries:
                self._entries[key] = _PersistentEntry(compute)
        return self._entries[key].read()
