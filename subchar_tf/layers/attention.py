"""Multi-head attention (Vaswani et al. 2017) and additive attention (Bahdanau et al. 2015)."""

from typing import Any, NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.linear import Linear
from subchar_tf.ops.attention import (
    KeysValues,
    KeyValueCache,
    attend,
    attend_to_cache,
    compute_mask_bias,
    extend_cache,
)
from subchar_tf.ops.heads import Layout, Length, UnpaddedLayout, merge_heads, split_heads


class SelfAttention(Layer):
    def __init__(self, hidden_size: int, head_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.head_shape = head_count, hidden_size // head_count
        self.merge = Linear(hidden_size, hidden_size, **self.name_child("merge"))
        self.query_key_value = Linear(hidden_size, 3 * hidden_size, **self.name_child("qkv"))

    def create_cache(self, batch_size: tf.Tensor, length: int = 0) -> KeysValues:
        head_count, head_size = self.head_shape
        empty = tf.zeros([batch_size, head_count, length, head_size], self.compute_dtype)
        return KeysValues(empty, empty)

    def call(
        self,
        x: tf.Tensor,
        *,
        layout: Layout,
        bias: tf.Tensor | None,
        cache: Any = None,
        position: Any = None,
    ) -> tuple[tf.Tensor, KeysValues]:
        """Returns the output, and `cache` with the keys and values of `x` added at `position`."""
        queries, keys, values = split_heads(self.query_key_value(x), layout, *self.head_shape)
        if cache is not None:
            keys, values = extend_cache(cache, KeysValues(keys, values), position)
        context, _ = attend(queries, cache := KeysValues(keys, values), bias)
        return self.merge(merge_heads(context, layout, *self.head_shape)), cache


class CrossAttention(Layer):
    def __init__(self, hidden_size: int, head_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.head_shape = head_count, hidden_size // head_count
        self.merge = Linear(hidden_size, hidden_size, **self.name_child("merge"))
        self.query = Linear(hidden_size, hidden_size, **self.name_child("q"))
        self.key_value = Linear(hidden_size, 2 * hidden_size, **self.name_child("kv"))

    def project_memory(self, encoded: tf.Tensor, layout: Layout) -> KeysValues | KeyValueCache:
        """An `UnpaddedLayout` means inference, where every decoding step reads the result."""
        memory = KeysValues(*split_heads(self.key_value(encoded), layout, *self.head_shape))
        return KeyValueCache.from_memory(*memory) if isinstance(layout, UnpaddedLayout) else memory

    def call(
        self, x: tf.Tensor, *, length: Length, memory: KeysValues | KeyValueCache, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the output, and the mean weights of the heads [batch, length, source].

        A sentence's `length` queries are its positions, or the hypotheses of its beam.
        """
        queries, (head_count, head_size) = self.query(x), self.head_shape
        if isinstance(memory, KeyValueCache):
            queries = tf.reshape(queries, [-1, length, head_count, 1, head_size])
            context, weights = attend_to_cache(queries, memory, bias)
            context = tf.reshape(context, [-1, head_count * head_size])
            return self.merge(context), tf.reduce_mean(weights, [2, 3])
        context, weights = attend(split_heads(queries, length, *self.head_shape)[0], memory, bias)
        context = merge_heads(context, length, *self.head_shape)
        return self.merge(context), tf.reduce_mean(weights, 1)


class AdditiveMemory(NamedTuple):
    keys: tf.Tensor  # [batch, 1, source, key_size]
    values: tf.Tensor  # [batch, source, hidden]
    bias: tf.Tensor  # [batch, 1, source]


class AdditiveAttention(Layer):
    """Scores a query and a key through a hidden layer of a quarter of `hidden_size`."""

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden_size, self.key_size = hidden_size, hidden_size // 4
        self.query = Linear(hidden_size, self.key_size, **self.name_child("q"))
        self.key = Linear(hidden_size, self.key_size, **self.name_child("k"))
        self.score = Linear(self.key_size, 1, **self.name_child("score"))

    def project_memory(self, encoded: tf.Tensor, padding_mask: tf.Tensor) -> AdditiveMemory:
        """`encoded` is [tokens, hidden] and `padding_mask` is [batch, source]."""
        source_length = tf.shape(padding_mask)[1]
        return AdditiveMemory(
            tf.reshape(self.key(encoded), [-1, 1, source_length, self.key_size]),
            tf.reshape(encoded, [-1, source_length, self.hidden_size]),
            compute_mask_bias(padding_mask, self.compute_dtype)[:, None],
        )

    def call(
        self, x: tf.Tensor, *, length: Length, memory: AdditiveMemory
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the context [tokens, hidden] and the weights [batch, length, source]."""
        hidden = tf.tanh(tf.reshape(self.query(x), [-1, length, 1, self.key_size]) + memory.keys)
        scores = self.score(tf.reshape(hidden, [-1, self.key_size]))
        weights = tf.nn.softmax(tf.reshape(scores, tf.shape(hidden)[:3]) + memory.bias)
        return tf.reshape(tf.matmul(weights, memory.values), [-1, self.hidden_size]), weights
