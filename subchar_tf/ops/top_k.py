"""Selection of the best pieces. On a CPU, TopK is slow, ArgMax slower, and a maximum fast."""

from subchar_tf.core.backend import tf

_BLOCK_SIZE = 32


def gather_per_row(x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    return tf.gather(x, indices, batch_dims=1)


def find_argmax(scores: tf.Tensor) -> tf.Tensor:
    """Returns the int32 index of the maximum in each row of `scores`."""
    return tf.reshape(tf.math.top_k(scores, 1).indices, [-1])


def find_top_continuations(
    prefix_scores: tf.Tensor, log_probs: tf.Tensor, beam_size: int, count: int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Finds the top sums of `prefix_scores` [batch, beam] and `log_probs` [batch * beam, vocab].

    Returns the sums, their beam indices and their piece ids, each [batch, count]. TopK sees only
    the `count` blocks with the highest maxima.
    """
    vocab_size = log_probs.shape[1]
    block_count = -(-vocab_size // _BLOCK_SIZE)
    if padding := -vocab_size % _BLOCK_SIZE:
        log_probs = tf.pad(log_probs, [[0, 0], [0, padding]], constant_values=-float("inf"))
    log_probs = tf.reshape(log_probs, [-1, beam_size * block_count, _BLOCK_SIZE])
    maxima = tf.reshape(tf.reduce_max(log_probs, 2), [-1, beam_size, block_count])
    maxima = tf.reshape(maxima + tf.expand_dims(prefix_scores, 2), [-1, beam_size * block_count])
    top_block_count = min(count, beam_size * block_count)
    blocks = tf.math.top_k(maxima, top_block_count).indices
    sums = tf.expand_dims(gather_per_row(prefix_scores, blocks // block_count), 2)
    sums += gather_per_row(log_probs, blocks)
    sums, indices = tf.math.top_k(tf.reshape(sums, [-1, top_block_count * _BLOCK_SIZE]), count)
    blocks = gather_per_row(blocks, indices // _BLOCK_SIZE)
    # Only the NaNs of a diverged model can lose to the padding.
    ids = tf.minimum(blocks % block_count * _BLOCK_SIZE + indices % _BLOCK_SIZE, vocab_size - 1)
    return sums, blocks // block_count, ids
