"""Label-smoothed cross-entropy."""

from subchar_tf.core.backend import tf
from subchar_tf.models.base import EncoderDecoder
from subchar_tf.tokenization.mpe_tags import Pieces
from subchar_tf.tokenization.vocabulary import PAD


def compute_row_losses(
    model: EncoderDecoder, source: Pieces, target: Pieces, smoothing: float, packed_length: int = 0
) -> tf.Tensor:
    """Returns [batch, 3]: smoothed cross-entropy, plain cross-entropy, and the token count."""
    hidden = model.run_teacher_forcing(source, target, True, packed_length).hidden
    labels = tf.reshape(target.ids, [-1])
    entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model.compute_logits(hidden))
    # Smoothing adds (the label's logit - the mean logit). Both are linear in the embeddings,
    # so they need no further pass over [tokens, vocab].
    table = model.target_embedding.get_table()
    offsets = tf.gather(table, labels) - tf.reduce_mean(table, 0)
    smoothed = entropy + smoothing * tf.reduce_sum(tf.cast(hidden, tf.float32) * offsets, 1)
    weights = tf.cast(labels != PAD, tf.float32)
    token_losses = tf.stack([smoothed * weights, entropy * weights, weights], 1)
    return tf.reduce_sum(tf.reshape(token_losses, [-1, tf.shape(target.ids)[1], 3]), 1)
