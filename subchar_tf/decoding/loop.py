"""The loop that all searches share. It drops sentences from the batch as they finish."""

from collections.abc import Callable
from typing import Any, NamedTuple

from subchar_tf.core.backend import tf

MASKED_LOG_PROB = -1e9
"""The log-probability of a forbidden piece. Finite, so that sums and products are not NaN."""
_COPIES_PER_STEP = 4
"""A greedy step costs about as much as copying a sentence's memory and state this many times."""


class StepOutput(NamedTuple):
    log_probs: tf.Tensor  # [batch * beam, vocab]
    attention: tf.Tensor  # [batch, beam, source]
    state: Any


class SearchInputs(NamedTuple):
    run_step: Callable[[Any, Any, tf.Tensor, tf.Tensor], StepOutput]
    """(memory, state, previous ids [batch * beam], position) -> StepOutput."""
    memory: Any  # a nest of [batch, ...]
    state: Any  # a nest of [batch * beam, ...]
    max_lengths: tf.Tensor  # [batch], EOS included


class Hypotheses(NamedTuple):
    """The results of a search, best first."""

    ids: tf.Tensor  # [batch, beam, length], padded
    log_probs: tf.Tensor  # [batch, beam]: the sum over the pieces


def gather_nest(nest: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda x: tf.gather(x, indices), nest)


def _run_dynamic_loop(condition: Callable[..., Any], body: Callable[..., Any], *values: Any) -> Any:
    """A `tf.while_loop` whose `values` may change size along any axis."""
    shapes = tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), values)
    return tf.while_loop(condition, body, values, shapes, parallel_iterations=1)


def run_search(
    inputs: SearchInputs,
    beam_size: int,
    search: Any,
    advance: Callable[[Any, Any, Any, tf.Tensor], tuple[Any, Any]],
    get_results: Callable[[Any], Hypotheses],
) -> Hypotheses:
    """Calls `advance(search, memory, state, position)` until every sentence is finished.

    `search` is a named tuple of [batch, ...] with the field `is_finished`. A finished sentence may
    be advanced a few more times, which must not change its result: dropping sentences copies all
    state, so it is deferred until the wasted steps have cost as much.
    """
    max_length = tf.reduce_max(inputs.max_lengths)

    def pad_results(search: Any) -> Hypotheses:
        ids, log_probs = get_results(search)
        ids = tf.pad(ids, [[0, 0], [0, 0], [0, max_length - tf.shape(ids)[2]]])
        return Hypotheses(ids, log_probs)

    def run_until_compaction(
        indices: tf.Tensor, position: tf.Tensor, search: Any, state: Any, memory: Any, results: Any
    ) -> tuple[Any, ...]:
        def run_step(slack: tf.Tensor, position: tf.Tensor, search: Any, state: Any) -> Any:
            search, state = advance(search, memory, state, position)
            slack -= tf.reduce_sum(tf.cast(search.is_finished, tf.int32))
            return slack, position + 1, search, state

        slack = tf.size(indices) // (_COPIES_PER_STEP * min(beam_size, 2))
        _, position, search, state = _run_dynamic_loop(
            lambda slack, *_: slack >= 0, run_step, slack, position, search, state
        )
        results = tf.nest.map_structure(
            lambda old, new: tf.tensor_scatter_nd_update(old, indices[:, None], new),
            results,
            pad_results(search),
        )
        active = tf.cast(tf.where(~search.is_finished)[:, 0], tf.int32)
        hypotheses = tf.reshape(active[:, None] * beam_size + tf.range(beam_size), [-1])
        indices, search, memory = gather_nest((indices, search, memory), active)
        return indices, position, search, gather_nest(state, hypotheses), memory, results

    indices = tf.range(tf.size(inputs.max_lengths))
    initial = indices, tf.constant(0), search, inputs.state, inputs.memory, pad_results(search)
    return _run_dynamic_loop(lambda x, *_: tf.size(x) > 0, run_until_compaction, *initial)[-1]
