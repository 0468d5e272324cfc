"""The bias-free projection, the feed-forward network and the learned scale."""

from typing import Any

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer, declare_muon_weight
from subchar_tf.ops.matmul import matmul_weight


class Linear(Layer):
    def __init__(self, input_size: int, output_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_spec = keras.InputSpec(shape=(None, input_size))
        kernel = self.add_weight((input_size, output_size), "glorot_uniform", name="kernel")
        self.kernel = declare_muon_weight(kernel)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return matmul_weight(x, self.kernel)

    def initialize_to_zero(self) -> None:
        self.kernel.assign(tf.zeros(self.kernel.shape))


class FeedForward(Layer):
    def __init__(self, hidden_size: int, ffn_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = Linear(hidden_size, ffn_size, **self.name_child("inner"))
        self.outer = Linear(ffn_size, hidden_size, **self.name_child("outer"))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.outer(tf.nn.relu(self.inner(x)))


class Gain(Layer):
    """A learned scale for each feature."""

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = self.add_weight((hidden_size,), "ones", name="scale")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x * self.scale
