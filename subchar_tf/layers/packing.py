"""Masks and positions for rows that hold several sentences, each of which ends in EOS."""

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.vocabulary import EOS, PAD


def compute_sentence_ids(ids: tf.Tensor) -> tf.Tensor:
    """Numbers the sentences of each row of `ids` [batch, length] from 1. Padding gets 0."""
    return tf.where(ids == PAD, 0, 1 + tf.cumsum(tf.cast(ids == EOS, tf.int32), 1, exclusive=True))


def match_sentences(query_ids: tf.Tensor, key_ids: tf.Tensor) -> tf.Tensor:
    """Returns [batch, 1, queries, keys]: whether the two sentence ids are equal."""
    return query_ids[:, None, :, None] == key_ids[:, None, None]


def compute_positions(sentence_ids: tf.Tensor) -> tf.Tensor:
    """Returns each position's index in its sentence."""
    indices = tf.range(tf.shape(sentence_ids)[1])
    is_earlier = match_sentences(sentence_ids, sentence_ids)[:, 0] & (indices < indices[:, None])
    return tf.reduce_sum(tf.cast(is_earlier, tf.int32), 2)
