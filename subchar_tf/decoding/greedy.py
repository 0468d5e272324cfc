"""Search that keeps one hypothesis: the most probable piece at each step, or a sampled one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import MASKED_LOG_PROB, Hypotheses, SearchInputs, run_search
from subchar_tf.ops.top_k import find_argmax, gather_per_row
from subchar_tf.tokenization.vocabulary import BOS, EOS

Sampler = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
"""(log_probs [batch, vocab], an integer key that differs between calls) -> ids [batch]."""


class _SearchState(NamedTuple):
    is_finished: tf.Tensor  # [batch]
    max_lengths: tf.Tensor
    last_ids: tf.Tensor
    log_probs: tf.Tensor
    ids: tf.Tensor  # [batch, position]


def select_argmax(log_probs: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    return find_argmax(log_probs)


def build_sampler(temperature: float, top_k: int, seed: tf.Tensor) -> Sampler:
    """Samples among the `top_k` most probable pieces, or all if it is 0. `seed` is int32 [2]."""

    def sample_ids(log_probs: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        threshold, step_seed = MASKED_LOG_PROB / 2, tf.random.fold_in(seed, key)
        if top_k:
            top_values = tf.math.top_k(log_probs, tf.minimum(top_k, tf.shape(log_probs)[1])).values
            threshold = tf.maximum(threshold, top_values[:, -1:])
        logits = tf.where(log_probs >= threshold, log_probs / temperature, -float("inf"))
        return tf.random.stateless_categorical(logits, 1, step_seed, tf.int32)[:, 0]

    return sample_ids


def greedy_search(inputs: SearchInputs, sampler: Sampler = select_argmax) -> Hypotheses:
    def advance(search: _SearchState, memory: Any, state: Any, position: tf.Tensor) -> Any:
        log_probs, _, state = inputs.run_step(memory, state, search.last_ids, position)
        ids, is_active = sampler(log_probs, position), ~search.is_finished
        # Products, because a `where` that broadcasts costs several ops' time. PAD is 0.
        return _SearchState(
            search.is_finished | (ids == EOS) | (position + 1 >= search.max_lengths),
            search.max_lengths,
            ids,
            search.log_probs + tf.cast(is_active, tf.float32) * gather_per_row(log_probs, ids),
            tf.concat([search.ids, tf.reshape(tf.cast(is_active, tf.int32) * ids, [-1, 1])], 1),
        ), state

    batch_size = tf.size(inputs.max_lengths)
    initial = _SearchState(
        tf.zeros([batch_size], tf.bool),
        inputs.max_lengths,
        tf.fill([batch_size], BOS),
        tf.zeros([batch_size]),
        tf.zeros([batch_size, 0], tf.int32),
    )
    return run_search(
        inputs, 1, initial, advance, lambda s: Hypotheses(s.ids[:, None], s.log_probs[:, None])
    )
