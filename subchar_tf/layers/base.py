"""What all layers and models share: construction, serialization and the choice of optimizer."""

import inspect
from typing import Any, Self

from subchar_tf.core.backend import keras


class Layer(keras.layers.Layer):
    """A layer that its constructor builds, and whose config is that constructor's arguments.

    Its name must be unique in its model, because `weight.path` is the key in checkpoints.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable("subchar_tf")(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        layer = super().__new__(cls, *args, **kwargs)
        bound = inspect.signature(cls.__init__).bind(layer, *args, **kwargs).arguments
        arguments = {name: x for name, x in bound.items() if name not in ("self", "kwargs")}
        layer._get_arguments = lambda: arguments  # a closure, which Keras does not track
        return layer

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | keras.saving.serialize_keras_object(self._get_arguments())

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config))

    def name_child(self, suffix: str) -> dict[str, Any]:
        """Returns the `name` and `dtype` arguments of a sublayer."""
        return {"name": f"{self.name}_{suffix}", "dtype": self.dtype_policy}


def declare_muon_weight(weight: keras.Variable) -> keras.Variable:
    """Marks `weight` as a matrix between hidden layers, which `--optimizer=muon` updates."""
    weight.uses_muon = True
    return weight
