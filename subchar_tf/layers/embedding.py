"""Piece, tag, language and position embeddings, and the output projection tied to them."""

import math
from typing import Any

import numpy as np

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer
from subchar_tf.ops.lookup import look_up_rows
from subchar_tf.ops.matmul import matmul_weight
from subchar_tf.ops.weight_cache import DerivedWeight, read_weight
from subchar_tf.tokenization.mpe_tags import TAG_NAMES, WHOLE, Pieces
from subchar_tf.tokenization.ngrams import NgramBags

_SQRT_HALF = 0.7
"""Initially, a piece's own vector and the sum of its n-grams each give half of its variance."""


def encode_positions(positions: tf.Tensor, hidden_size: int) -> tf.Tensor:
    """Returns the sinusoidal encodings of Vaswani et al. (2017): [positions, hidden]."""
    index = np.arange(hidden_size)
    frequencies = (10_000.0 ** (-(index - index % 2) / hidden_size)).astype(np.float32)
    phases = (index % 2 * np.pi / 2).astype(np.float32)  # a cosine is a shifted sine
    return tf.sin(tf.reshape(tf.cast(positions, tf.float32), [-1, 1]) * frequencies + phases)


def _initialize_tags(shape: tuple[int, int], dtype: Any = None) -> tf.Tensor:
    """Zero for a whole character: nearly all pieces have that tag, so it only adds noise."""
    noise = keras.initializers.RandomNormal(stddev=1.0)(shape, dtype)
    return tf.where(np.arange(shape[0])[:, None] == WHOLE, 0.0, noise)


class PieceEmbedding(Layer):
    """Embeds pieces. A positive `mpe_size` adds the projected embedding of each piece's tag.

    With `ngram_bags`, a piece's vector is its own plus those of its n-grams of components.
    """

    def __init__(
        self,
        vocab_size: int,
        hidden_size: int,
        mpe_size: int = 0,
        ngram_bags: NgramBags | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hidden_size, self.mpe_size, self._ngram_bags = hidden_size, mpe_size, ngram_bags
        self.output_weights: list[keras.Variable] = []  # those that copy initialization sets

        def add_output_weight(name: str, row_count: int, initializer: Any) -> keras.Variable:
            shape = (row_count, hidden_size)
            self.output_weights += [self.add_weight(shape, initializer, name=name, autocast=False)]
            return self.output_weights[-1]

        normal, stddev = keras.initializers.RandomNormal, hidden_size**-0.5
        self.table = add_output_weight("table", vocab_size, normal(stddev=stddev))
        if ngram_bags:
            initializer = normal(stddev=_SQRT_HALF * stddev)
            self.ngram_table = add_output_weight("ngram_table", ngram_bags[2], initializer)
        if mpe_size:
            self.tag_table = self.add_weight(
                (len(TAG_NAMES), mpe_size), _initialize_tags, name="tag_table", autocast=False
            )
            self.tag_kernel = add_output_weight("tag_kernel", mpe_size, "glorot_uniform")

    def _get_matrix(self) -> keras.Variable | DerivedWeight:
        if not self._ngram_bags:
            return self.table
        (piece_ids, ngram_ids, _), vocab_size = self._ngram_bags, self.table.shape[0]

        def add_ngrams() -> tf.Tensor:
            bag_sizes = np.bincount(piece_ids, minlength=vocab_size).astype(np.float32)[:, None]
            vectors = tf.gather(tf.convert_to_tensor(self.ngram_table), ngram_ids)
            sums = tf.math.unsorted_segment_sum(vectors, piece_ids, vocab_size)
            piece_scales = np.where(bag_sizes > 0, _SQRT_HALF, 1).astype(np.float32)
            return self.table * piece_scales + sums * np.maximum(bag_sizes, 1) ** -0.5

        return DerivedWeight(self.ngram_table.path, self.table.shape, add_ngrams)

    def get_table(self) -> tf.Tensor:
        """Returns the float32 table [vocab, hidden], n-grams included."""
        return read_weight(self._get_matrix())

    def call(self, pieces: Pieces) -> tf.Tensor:
        """Maps `pieces` of any shape to [tokens, hidden]."""
        x = tf.gather(self.get_table(), tf.reshape(pieces.ids, [-1]))
        x = tf.cast(x, self.compute_dtype) * math.sqrt(self.hidden_size)
        if not self.mpe_size:
            return x
        # Projected before the lookup: a product of fixed shape costs oneDNN no new setup.
        tag_vectors = tf.matmul(self.tag_table, self.tag_kernel)
        return x + look_up_rows(tag_vectors, tf.reshape(pieces.tags, [-1]), x.dtype)

    def compute_logits(self, hidden: tf.Tensor) -> tf.Tensor:
        """Maps [tokens, hidden] to float32 [tokens, vocab]."""
        return tf.cast(matmul_weight(hidden, self._get_matrix(), transpose=True), tf.float32)


class LanguageEmbedding(Layer):
    """Adds the vector of one of two languages to every position."""

    def __init__(self, hidden_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        shape = (2, hidden_size)
        self.table = self.add_weight(shape, "orthogonal", name="languages", autocast=False)
        self.output_weights = [self.table]

    def call(self, x: tf.Tensor, *, language_id: int) -> tf.Tensor:
        return x + tf.cast(self.table[language_id] * x.shape[1] ** 0.5, x.dtype)
