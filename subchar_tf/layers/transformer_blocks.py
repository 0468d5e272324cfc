"""The pre-norm encoder and decoder blocks of the Transformer."""

from typing import Any

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.layers.attention import CrossAttention, SelfAttention
from subchar_tf.layers.base import Layer
from subchar_tf.layers.copy_initialization import CopyInitializer
from subchar_tf.layers.dropout import Dropout
from subchar_tf.layers.linear import FeedForward
from subchar_tf.ops.attention import KeysValues
from subchar_tf.ops.heads import Layout, Length
from subchar_tf.ops.normalization import rms_norm


class EncoderBlock(Layer):
    def __init__(
        self, hidden_size: int, head_count: int, ffn_size: int, dropout_rate: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.self_attention = SelfAttention(hidden_size, head_count, **self.name_child("self"))
        self.feed_forward = FeedForward(hidden_size, ffn_size, **self.name_child("ffn"))
        self.dropout = Dropout(dropout_rate, dtype=self.dtype_policy)

    def call(
        self, x: tf.Tensor, *, layout: Layout, bias: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        x += self.dropout(self.self_attention(rms_norm(x, training), layout=layout, bias=bias)[0])
        return x + self.dropout(self.feed_forward(rms_norm(x, training)))

    def initialize_for_copying(self, initializer: CopyInitializer, is_first: bool) -> None:
        """The first block marks each piece with its predecessor. The others are the identity."""
        attention = self.self_attention
        attention.merge.initialize_to_zero()
        self.feed_forward.outer.initialize_to_zero()
        if is_first:
            kernels = initializer.build_shift_kernel([1]), initializer.mark_rotation
            attention.query_key_value.kernel.assign(np.hstack(kernels))
            attention.merge.kernel.assign(np.eye(len(initializer.mark_rotation)))


class DecoderBlock(Layer):
    def __init__(
        self, hidden_size: int, head_count: int, ffn_size: int, dropout_rate: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.self_attention = SelfAttention(hidden_size, head_count, **self.name_child("self"))
        self.cross_attention = CrossAttention(hidden_size, head_count, **self.name_child("cross"))
        self.feed_forward = FeedForward(hidden_size, ffn_size, **self.name_child("ffn"))
        self.dropout = Dropout(dropout_rate, dtype=self.dtype_policy)

    def call(
        self,
        x: tf.Tensor,
        *,
        length: Length,
        memory: Any,
        memory_bias: tf.Tensor,
        bias: tf.Tensor | None = None,
        cache: KeysValues | None = None,
        position: tf.Tensor | None = None,
        training: bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor, KeysValues]:
        """Returns the output, the cross-attention weights and the extended `cache`.

        `x` has `length` rows for each sentence: its positions or, with a `cache`, its hypotheses.
        """
        layout = length if cache is None else 1
        y, cache = self.self_attention(
            rms_norm(x, training), layout=layout, bias=bias, cache=cache, position=position
        )
        x += self.dropout(y)
        y = rms_norm(x, training)
        y, weights = self.cross_attention(y, length=length, memory=memory, bias=memory_bias)
        x += self.dropout(y)
        return x + self.dropout(self.feed_forward(rms_norm(x, training))), weights, cache

    def initialize_for_copying(self, initializer: CopyInitializer, is_first: bool) -> None:
        """Cross-attention looks up the last piece. The other branches start at zero."""
        self.self_attention.merge.initialize_to_zero()
        self.feed_forward.outer.initialize_to_zero()
        if is_first:
            kernel = self.self_attention.query_key_value.kernel
            shift_kernel = initializer.build_shift_kernel([1, 1, 2, 3])
            kernel.assign(np.hstack([shift_kernel, kernel.numpy()[:, shift_kernel.shape[1] :]]))
        attention, kernels = self.cross_attention, initializer.draw_lookup_kernels()
        for linear, values in zip((attention.query, attention.key_value, attention.merge), kernels):
            linear.kernel.assign(values)
