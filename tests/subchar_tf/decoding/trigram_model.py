"""A step function that looks up random tables, so that exhaustive search can check a search."""

import itertools
from typing import NamedTuple

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import MASKED_LOG_PROB, SearchInputs, StepOutput
from subchar_tf.tokenization.vocabulary import BOS, PAD

VOCAB_SIZE, TEXT_IDS, SOURCE_LENGTH = 6, (3, 4, 5), 3


class TrigramModel(NamedTuple):
    """Both tables are indexed by the sentence and by the two previous pieces."""

    log_probs: np.ndarray
    attention: np.ndarray

    @classmethod
    def draw_random(cls, sentence_count):
        rng = np.random.default_rng(0)
        logits = 1.5 * rng.normal(size=(sentence_count, *[VOCAB_SIZE] * 3))
        logits[..., [PAD, BOS]] = MASKED_LOG_PROB
        attention = rng.dirichlet(np.ones(SOURCE_LENGTH), size=logits.shape[:3])
        return cls(np.float32(tf.nn.log_softmax(logits)), np.float32(attention))

    def build_inputs(self, max_lengths, beam_size, sentence_indices=slice(None)):
        def run_step(memory, previous_ids, ids, position):
            indices = tf.stack([tf.repeat(memory, beam_size), previous_ids, ids], 1)
            weights = tf.gather_nd(self.attention, indices)
            weights = tf.reshape(weights, [-1, beam_size, SOURCE_LENGTH])
            return StepOutput(tf.gather_nd(self.log_probs, indices), weights, ids)

        memory = tf.range(len(max_lengths))[sentence_indices]
        state = tf.fill([len(memory) * beam_size], BOS)
        return SearchInputs(run_step, memory, state, tf.constant(max_lengths[sentence_indices]))

    def compute_log_prob(self, sentence_index, ids):
        return _look_up_steps(self.log_probs[sentence_index], ids)[range(len(ids)), ids].sum()

    def compute_coverage(self, sentence_index, ids):
        return _look_up_steps(self.attention[sentence_index], ids).sum(0)


def _look_up_steps(table, ids):
    return np.array([table[context] for context in itertools.pairwise([BOS, BOS, *ids[:-1]])])


def strip_padding(ids):
    return [int(piece_id) for piece_id in np.asarray(ids) if piece_id != PAD]
