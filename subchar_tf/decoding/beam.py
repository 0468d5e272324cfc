"""Beam search with the length and coverage penalties of Wu et al. (2016)."""

from typing import Any, NamedTuple

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import (
    MASKED_LOG_PROB,
    Hypotheses,
    SearchInputs,
    gather_nest,
    run_search,
)
from subchar_tf.ops.top_k import find_top_continuations, gather_per_row
from subchar_tf.tokenization.vocabulary import BOS, EOS

_TRUNCATION_PENALTY = 1e3
"""Ranks a hypothesis that reached its maximum length below any that ended."""


class _SearchState(NamedTuple):
    is_finished: tf.Tensor  # [batch]
    max_lengths: tf.Tensor  # [batch]
    last_ids: tf.Tensor  # [batch, beam]
    live: Hypotheses
    coverage: tf.Tensor  # [batch, beam, source]
    finished: Hypotheses
    finished_scores: tf.Tensor  # [batch, beam], with penalties


def beam_search(
    inputs: SearchInputs, beam_size: int, alpha: float, beta: float, source_mask: tf.Tensor
) -> Hypotheses:
    """Ranks by log P / ((5 + length) / 6)^alpha + beta * sum(log(min(coverage, 1))).

    A sentence is finished when `beam_size` hypotheses have ended and no live one scores higher.
    Slots that could not be filled have `MASKED_LOG_PROB`.
    """

    def advance(search: _SearchState, memory: Any, state: Any, position: tf.Tensor) -> Any:
        output = inputs.run_step(memory, state, tf.reshape(search.last_ids, [-1]), position)
        # At most `beam_size` of twice as many candidates end here, so enough stay alive.
        log_probs, parents, last_ids = find_top_continuations(
            search.live.log_probs, output.log_probs, beam_size, 2 * beam_size
        )
        ids = tf.concat([gather_per_row(search.live.ids, parents), last_ids[:, :, None]], 2)
        is_eos, is_at_limit = last_ids == EOS, position + 1 >= search.max_lengths

        length_norm = ((6.0 + tf.cast(position, tf.float32)) / 6.0) ** alpha
        scores, coverage = log_probs / length_norm, search.coverage
        if beta:
            coverage = gather_per_row(coverage + tf.cast(output.attention, tf.float32), parents)
            scores += beta * tf.reduce_sum(tf.math.log(tf.clip_by_value(coverage, 1e-9, 1.0)), 2)

        is_final = (is_eos & (tf.range(2 * beam_size) < beam_size)) | is_at_limit[:, None]
        is_final &= ~search.is_finished[:, None] & (log_probs > MASKED_LOG_PROB / 2)
        scores = tf.where(is_eos, scores, scores - _TRUNCATION_PENALTY)
        scores = tf.concat([search.finished_scores, tf.where(is_final, scores, MASKED_LOG_PROB)], 1)
        finished_scores, best = tf.math.top_k(scores, beam_size)
        finished_ids = tf.concat([tf.pad(search.finished.ids, [[0, 0], [0, 0], [0, 1]]), ids], 1)
        finished_log_probs = tf.concat([search.finished.log_probs, log_probs], 1)

        live_scores, live = tf.math.top_k(tf.where(is_eos, MASKED_LOG_PROB, log_probs), beam_size)
        origins = gather_per_row(parents, live) + beam_size * tf.range(tf.shape(ids)[0])[:, None]
        is_decided = finished_scores[:, -1] >= live_scores[:, 0] / length_norm
        return _SearchState(
            search.is_finished | is_at_limit | is_decided,
            search.max_lengths,
            gather_per_row(last_ids, live),
            Hypotheses(gather_per_row(ids, live), live_scores),
            gather_per_row(coverage, live) if beta else coverage,
            Hypotheses(*(gather_per_row(x, best) for x in (finished_ids, finished_log_probs))),
            finished_scores,
        ), gather_nest(output.state, tf.reshape(origins, [-1]))

    shape = [tf.size(inputs.max_lengths), beam_size]
    empty_ids, masked = tf.zeros([*shape, 0], tf.int32), tf.fill(shape, MASKED_LOG_PROB)
    initial = _SearchState(
        tf.zeros(shape[:1], tf.bool),
        inputs.max_lengths,
        tf.fill(shape, BOS),
        Hypotheses(empty_ids, masked * tf.one_hot(0, beam_size, 0.0, 1.0)),  # one is live
        tf.tile(tf.cast(~source_mask, tf.float32)[:, None], [1, beam_size, 1]),  # covers padding
        Hypotheses(empty_ids, masked),
        masked,
    )
    return run_search(inputs, beam_size, initial, advance, lambda search: search.finished)
