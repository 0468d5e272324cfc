"""Predicts the in-vocabulary variant of an out-of-vocabulary character, without a variant list."""

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.core.languages import HAN_BASIC
from subchar_tf.oov.bigram_counts import CODE_POINT_LIMIT, BigramCounts
from subchar_tf.oov.variant_candidates import build_variant_candidates

OOV = -1  # replaces the code point of an out-of-vocabulary character
_NO_VARIANT_PRIOR = 0.05  # the weight of the hypothesis that a character is not a variant
_MIN_POSTERIOR = 0.5  # that a candidate needs to replace the character
_CONTEXT_CANDIDATE_COUNT = 8  # of an OOV character that serve as context for an adjacent one


class VariantPredictor(tf.Module):
    """Scores each candidate by its prior and by the bigrams it forms with adjacent characters."""

    def __init__(self, bigram_counts: BigramCounts, *, use_components: bool) -> None:
        super().__init__()
        (code_points, counts), (keys, pair_counts) = bigram_counts
        tables = build_variant_candidates(dict(zip(map(chr, code_points), counts)), use_components)
        self._group_ids, self._candidates, self._priors = map(tf.constant, tables)
        # Witten-Bell estimates of the lift P(right | left) / P(right); `backoff` if unseen.
        left, right = (np.searchsorted(code_points, x) for x in np.divmod(keys, CODE_POINT_LIMIT))
        denominators = counts + np.bincount(left, minlength=len(counts))
        backoff = 1 - np.bincount(left, pair_counts, len(counts)) / denominators
        lifts = pair_counts / denominators[left] * counts.sum() / counts[right] + backoff[left]
        dense_backoff = np.ones(HAN_BASIC.stop + 1, np.float32)  # by code point
        in_range = code_points < HAN_BASIC.stop
        dense_backoff[code_points[in_range]] = backoff[in_range]
        self._keys, self._backoff = tf.constant(keys), tf.constant(dense_backoff)
        self._lifts = tf.constant(lifts, tf.float32)

    def _get_lift(self, left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
        """Returns P(`right` | `left`) / P(`right`), or 1 where either code point is `OOV`."""
        keys = tf.cast(left, tf.int64) * CODE_POINT_LIMIT + tf.cast(right, tf.int64)
        indices = tf.searchsorted(self._keys, tf.reshape(keys, [-1]))
        indices = tf.reshape(tf.minimum(indices, len(self._keys) - 1), tf.shape(keys))
        backoff = tf.gather(self._backoff, tf.clip_by_value(left, 0, HAN_BASIC.stop))
        is_seen = tf.gather(self._keys, indices) == keys
        lifts = tf.where(is_seen, tf.gather(self._lifts, indices), backoff)
        return tf.where(tf.minimum(left, right) == OOV, 1.0, lifts)

    def __call__(self, code_points: tf.Tensor, is_oov: tf.Tensor) -> tf.Tensor:
        """Replaces `code_points` where `is_oov`. Each sentence must end in `SENTENCE_BOUNDARY`."""
        indices = tf.where(is_oov)
        originals = tf.gather_nd(code_points, indices)
        group_ids = tf.gather(self._group_ids, originals - HAN_BASIC.start)
        candidates, priors = (
            tf.reshape(tf.gather(table, group_ids), [-1, group_ids.shape[1] * table.shape[1]])
            for table in (self._candidates, self._priors)
        )
        context = tf.where(is_oov, OOV, code_points)
        left, right = (tf.gather(tf.roll(context, shift, 0), indices) for shift in (1, -1))
        scores = priors * self._get_lift(left, candidates) * self._get_lift(candidates, right)

        # For adjacent OOV characters, as in 這個, take the expected lift over the top candidates.
        posteriors = scores / (tf.reduce_sum(scores, 1, True) + _NO_VARIANT_PRIOR)
        top_posteriors, top_indices = tf.math.top_k(posteriors, _CONTEXT_CANDIDATE_COUNT)
        top_candidates = tf.gather(candidates, top_indices, batch_dims=1)
        for shift, adjacent in ((1, left), (-1, right)):
            bigram = (tf.roll(top_candidates, shift, 0)[:, :, None], candidates[:, None])[::shift]
            gains = tf.roll(top_posteriors, shift, 0)[:, :, None] * (self._get_lift(*bigram) - 1)
            scores *= 1 + tf.where(adjacent == OOV, tf.reduce_sum(gains, 1), 0.0)

        best = tf.gather(candidates, tf.argmax(scores, 1), batch_dims=1)
        best_score = tf.reduce_sum(tf.where(candidates == best[:, None], scores, 0.0), 1)
        accepted = best_score > _MIN_POSTERIOR * (tf.reduce_sum(scores, 1) + _NO_VARIANT_PRIOR)
        predictions = tf.where(accepted, best, originals)
        return tf.tensor_scatter_nd_update(code_points, indices, predictions)
