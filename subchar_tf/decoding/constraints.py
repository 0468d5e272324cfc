"""Constraints that mask pieces. Each wraps the step function, and its state moves with the beam."""

from typing import Any

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import MASKED_LOG_PROB, SearchInputs, StepOutput
from subchar_tf.ops.compilation import is_compiling
from subchar_tf.tokenization.automaton import ROOT, Automaton
from subchar_tf.tokenization.vocabulary import EOS

_MAX_PERIOD = 48
_MIN_RUN_LENGTH = 12
"""Runs of up to this many repeated pieces are allowed: long numbers, dashes, laughter."""


def _add_row_indices(ids: tf.Tensor) -> tf.Tensor:
    """Maps `ids` [rows, n] to scatter indices [rows, n, 2]."""
    return tf.stack([tf.range(tf.shape(ids)[0])[:, None] + tf.zeros_like(ids), ids], 2)


class CompositionConstraint:
    """Allows only output that composes into characters and is not empty."""

    def __init__(self, automaton: Automaton, vocab_size: int) -> None:
        nodes, edge_ids, next_nodes = automaton
        self._vocab_size, self._edge_ids = vocab_size, tf.constant(edge_ids)
        # Only BOS and a masked hypothesis can miss an edge, and then take the next one.
        # For BOS, that is the byte of a space, which leads back to the root.
        self._edge_keys = tf.constant((nodes.astype(np.int64) * vocab_size + edge_ids)[None])
        self._next_nodes = tf.constant(np.append(next_nodes, ROOT), tf.int32)
        # The root has thousands of edges and gets a dense mask; the other nodes list theirs.
        offsets = np.searchsorted(nodes, np.arange(nodes[-1] + 2)).astype(np.int32)
        self._edge_spans = tf.constant(np.stack([offsets[:-1].clip(offsets[1]), offsets[1:]], 1))
        masks = np.full([3, vocab_size], MASKED_LOG_PROB, np.float32)  # first step, root, others
        masks[:2, edge_ids[nodes == ROOT]] = 0.0
        masks[0, EOS] = MASKED_LOG_PROB
        self._masks = tf.constant(masks)
        self._max_degree = int(np.diff(offsets)[1:].max())
        self._root_edges = np.searchsorted(edge_ids[: offsets[1]], np.arange(vocab_size)).astype(
            "i4"
        )

    def _list_inner_edges(self, nodes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns edges and their ids, [hypotheses, max degree], padded with `vocab_size`."""
        starts, ends = tf.split(tf.gather(self._edge_spans, nodes), 2, 1)
        edges = starts + tf.range(self._max_degree)
        return edges, tf.where(edges < ends, tf.gather(self._edge_ids, edges), self._vocab_size)

    def _follow_edges(self, nodes: tf.Tensor, ids: tf.Tensor) -> tf.Tensor:
        if is_compiling():  # XLA's LowerBound compares each key with all edges
            edges, edge_ids = self._list_inner_edges(nodes)
            edges = tf.reduce_max(tf.where(edge_ids == ids[:, None], edges, 0), 1)
            edges = tf.where(nodes == ROOT, tf.gather(self._root_edges, ids), edges)
            return tf.gather(self._next_nodes, edges)
        keys = tf.cast(nodes, tf.int64) * self._vocab_size + tf.cast(ids, tf.int64)
        keys = tf.reshape(keys, [1, -1])
        edges = tf.raw_ops.LowerBound(sorted_inputs=self._edge_keys, values=keys)
        return tf.gather(self._next_nodes, tf.reshape(edges, [-1]))

    def _compute_mask(self, nodes: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        root_row = tf.minimum(position, 1)
        if is_compiling():  # XLA ignores the padding's indices, which are out of bounds
            masks = tf.gather(self._masks, tf.where(nodes == ROOT, root_row, 2))
            indices = _add_row_indices(self._list_inner_edges(nodes)[1])
            return tf.tensor_scatter_nd_max(masks, indices, tf.zeros(tf.shape(indices)[:2]))

        def unmask_edges() -> tf.Tensor:
            masks = tf.gather(self._masks, tf.where(nodes == ROOT, root_row, 2))
            starts, ends = tf.unstack(tf.gather(self._edge_spans, nodes), 2, 1)
            splits, edges = tf.raw_ops.RaggedRange(
                starts=starts, limits=ends, deltas=1, Tsplits=tf.int32
            )
            indices = tf.expand_dims(tf.range(tf.size(edges)), 0)
            rows = tf.raw_ops.UpperBound(sorted_inputs=splits[None, 1:], values=indices)[0]
            allowed = tf.stack([rows, tf.gather(self._edge_ids, edges)], 1)
            return tf.tensor_scatter_nd_update(masks, allowed, tf.zeros_like(rows, tf.float32))

        has_inner_node = tf.reduce_max(nodes) > ROOT
        return tf.cond(has_inner_node, unmask_edges, lambda: tf.gather(self._masks, [root_row]))

    def __call__(self, inputs: SearchInputs, hypothesis_count: tf.Tensor) -> SearchInputs:
        def run_step(memory: Any, state: Any, ids: tf.Tensor, position: tf.Tensor) -> StepOutput:
            log_probs, attention, inner_state = inputs.run_step(memory, state[0], ids, position)
            nodes = self._follow_edges(state[1], ids)
            log_probs += self._compute_mask(nodes, position)
            return StepOutput(log_probs, attention, (inner_state, nodes))

        nodes = tf.fill([hypothesis_count], ROOT)
        return inputs._replace(run_step=run_step, state=(inputs.state, nodes))


def add_repetition_constraint(
    inputs: SearchInputs, hypothesis_count: tf.Tensor, max_repeats: int, ends_character: tf.Tensor
) -> SearchInputs:
    """Masks the continuation of a phrase that has occurred `max_repeats` times in a row.

    It acts only between characters, where another continuation always exists.
    """
    periods = np.arange(1, _MAX_PERIOD + 1, dtype=np.int32)
    max_runs = np.maximum(periods * (max_repeats - 1), _MIN_RUN_LENGTH)

    def run_step(memory: Any, state: Any, ids: tf.Tensor, position: tf.Tensor) -> StepOutput:
        # history[:, p - 1] was generated p steps ago; runs[:, p - 1] counts matches at period p.
        inner_state, history, runs = state
        log_probs, attention, inner_state = inputs.run_step(memory, inner_state, ids, position)
        ids = tf.reshape(ids, [-1, 1])
        runs = (runs + 1) * tf.cast(history == ids, tf.int32)
        history = tf.concat([ids, tf.slice(history, [0, 0], [-1, _MAX_PERIOD - 1])], 1)

        def mask_repeats() -> tf.Tensor:
            is_forbidden = (runs >= max_runs) & tf.gather(ends_character, ids)
            bounds = tf.where(is_forbidden, MASKED_LOG_PROB, 0.0)
            return tf.tensor_scatter_nd_min(log_probs, _add_row_indices(history), bounds)

        if is_compiling():  # a branch would make the host wait for a GPU
            return StepOutput(mask_repeats(), attention, (inner_state, history, runs))
        masked = tf.cond(tf.reduce_max(runs) >= _MIN_RUN_LENGTH, mask_repeats, lambda: log_probs)
        return StepOutput(masked, attention, (inner_state, history, runs))

    zeros = tf.zeros([hypothesis_count, _MAX_PERIOD], tf.int32)
    return inputs._replace(run_step=run_step, state=(inputs.state, zeros, zeros))
