"""Greedy search in fixed shapes, for XLA. It gives the results of `greedy.greedy_search`."""

from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import Hypotheses, SearchInputs
from subchar_tf.tokenization.vocabulary import BOS, EOS, PAD


def compiled_greedy_search(inputs: SearchInputs, max_length: int) -> Hypotheses:
    """Keeps finished sentences in the batch. No `inputs.max_lengths` may exceed `max_length`."""
    batch_size = inputs.max_lengths.shape[0]

    def run_step(position: tf.Tensor, is_active: tf.Tensor, carry: Any) -> tuple[Any, ...]:
        last_ids, state, (ids, sums) = carry
        log_probs, _, state = inputs.run_step(inputs.memory, state, last_ids, position)
        last_ids = tf.where(is_active, tf.argmax(log_probs, 1, tf.int32), PAD)
        ids = tf.where(tf.range(max_length) == position, last_ids[:, None], ids)
        sums += tf.where(is_active, tf.reduce_max(log_probs, 1), 0.0)
        is_active &= (last_ids != EOS) & (position + 1 < inputs.max_lengths)
        return position + 1, is_active, (last_ids, state, (ids, sums))

    results = tf.fill([batch_size, max_length], PAD), tf.zeros([batch_size])
    carry = tf.fill([batch_size], BOS), inputs.state, results
    *_, (_, _, (ids, sums)) = tf.while_loop(
        lambda _, is_active, __: tf.reduce_any(is_active),
        run_step,
        (0, inputs.max_lengths > 0, carry),
    )
    return Hypotheses(ids[:, None], sums[:, None])
