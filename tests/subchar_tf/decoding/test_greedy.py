import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.decoding.greedy import build_sampler, greedy_search
from subchar_tf.tokenization.vocabulary import BOS, EOS
from tests.subchar_tf.decoding.trigram_model import TrigramModel, strip_padding


def test_greedy_search_follows_the_argmax_up_to_each_max_length():
    max_lengths, model = [1, 9, 2, 9, 4, 9, 3, 9, 9, 6, 9, 9], TrigramModel.draw_random(12)
    actual = greedy_search(model.build_inputs(max_lengths, beam_size=1))
    for row, max_length in enumerate(max_lengths):
        ids = [BOS, BOS]
        while ids[-1] != EOS and len(ids) - 2 < max_length:
            ids.append(model.log_probs[row, ids[-2], ids[-1]].argmax())
        assert strip_padding(actual.ids[row, 0]) == ids[2:]
        expected_log_prob = model.compute_log_prob(row, ids[2:])
        assert float(actual.log_probs[row, 0]) == pytest.approx(expected_log_prob, abs=1e-5)


def test_sampler_follows_the_top_k_distribution():
    log_probs = tf.math.log(tf.tile([[0.5, 0.3, 0.2]], [4000, 1]))
    ids = build_sampler(1.0, 2, tf.constant([1, 0]))(log_probs, tf.constant(0))
    assert np.bincount(ids, minlength=3) / 4000 == pytest.approx([0.625, 0.375, 0], abs=0.025)
