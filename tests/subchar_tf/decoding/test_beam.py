import functools
import itertools

import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.decoding.beam import beam_search
from subchar_tf.tokenization.vocabulary import EOS
from tests.subchar_tf.decoding.trigram_model import (
    SOURCE_LENGTH,
    TEXT_IDS,
    TrigramModel,
    strip_padding,
)


@pytest.mark.parametrize(("alpha", "beta"), [(0.0, 0.0), (1.5, 0.0), (1.0, 0.8)])
def test_beam_search_with_a_large_beam_matches_exhaustive_search(alpha, beta):
    max_lengths, beam_size, model = [4, 3, 4], 112, TrigramModel.draw_random(3)
    inputs, source_mask = model.build_inputs(max_lengths, beam_size), [[True, True, False]] * 3
    actual = beam_search(inputs, beam_size, alpha, beta, tf.constant(source_mask))

    def compute_score(row, ids):
        coverage = np.minimum(model.compute_coverage(row, ids)[:2], 1)
        length_norm = ((5 + len(ids)) / 6) ** alpha
        return model.compute_log_prob(row, ids) / length_norm + beta * np.log(coverage).sum()

    for row, max_length in enumerate(max_lengths):
        candidates = [
            [*ids, EOS] for n in range(max_length) for ids in itertools.product(TEXT_IDS, repeat=n)
        ]
        expected = sorted(candidates, key=functools.partial(compute_score, row), reverse=True)[:5]
        assert list(map(strip_padding, actual.ids[row, :5])) == expected
        expected_log_prob = model.compute_log_prob(row, expected[0])
        assert float(actual.log_probs[row, 0]) == pytest.approx(expected_log_prob, abs=1e-5)


def test_beam_search_is_independent_of_batching():
    max_lengths, model = [12, 3, 12, 7, 12, 12, 5, 12], TrigramModel.draw_random(8)

    def search_rows(rows):
        inputs = model.build_inputs(max_lengths, 3, rows)
        source_mask = tf.ones([len(inputs.memory), SOURCE_LENGTH], tf.bool)
        hypotheses = beam_search(inputs, 3, 1.0, 0.0, source_mask)
        return [list(map(strip_padding, beam)) for beam in hypotheses.ids.numpy()]

    assert search_rows(slice(None)) == [search_rows(slice(n, n + 1))[0] for n in range(8)]
