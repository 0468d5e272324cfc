"""Tags for multi-layer positional embeddings (MPE): the position of a piece in its character.

A tag depends on `depth`, the number of preceding pieces in the character, and `ends_character`.
"""

from typing import Any, NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.vocabulary import CONTINUATION_BYTES, EOS

WHOLE, BEGIN, END = range(3)
_MAX_DEPTH = 29
TAG_NAMES = ("<w>", "<b>", "<e>", *(f"<{n}>" for n in range(1, _MAX_DEPTH + 1)))
_TAGS_BY_DEPTH = [[BEGIN, WHOLE], *([END + n, END] for n in range(1, _MAX_DEPTH + 1))]


class Pieces(NamedTuple):
    """Piece ids with their tags, in tensors of the same shape."""

    ids: tf.Tensor
    tags: tf.Tensor


def compute_tag(depth: tf.Tensor, ends_character: tf.Tensor) -> tf.Tensor:
    index = 2 * tf.minimum(depth, _MAX_DEPTH) + tf.cast(ends_character, tf.int32)
    return tf.gather(tf.reshape(_TAGS_BY_DEPTH, [-1]), index)


def starts_character(ids: Any, tags: Any) -> Any:
    """Whether each piece begins a character. Takes NumPy arrays or tensors."""
    return (tags <= BEGIN) & ((ids < CONTINUATION_BYTES.start) | (ids >= CONTINUATION_BYTES.stop))


def compute_tags(ends_character: tf.Tensor) -> tf.Tensor:
    """Returns the tags of a flat sequence of pieces that forms complete characters."""
    character_indices = tf.cumsum(tf.cast(ends_character, tf.int32), exclusive=True)
    starts = tf.concat([[0], tf.cast(tf.reshape(tf.where(ends_character), [-1]), tf.int32) + 1], 0)
    depth = tf.range(tf.size(ends_character)) - tf.gather(starts, character_indices)
    return compute_tag(depth, ends_character)


def pad_batch(ids: tf.RaggedTensor, ends_character: tf.Tensor) -> Pieces:
    """Returns the model input for `ids`: ids and tags [batch, length], with EOS and padding.

    Each row of `ids` must form complete characters. `ends_character` is indexed by piece id.
    """
    lengths = ids.row_lengths()
    tags = ids.with_values(compute_tags(tf.gather(ends_character, ids.values)))
    shape = tf.stack([ids.nrows(), tf.maximum(tf.reduce_max(lengths), 0) + 1])
    eos_ids = tf.one_hot(lengths, tf.cast(shape[1], tf.int32), EOS, 0)
    return Pieces(ids.to_tensor(shape=shape) + eos_ids, tags.to_tensor(shape=shape))
