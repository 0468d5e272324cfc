"""The noise of Lample et al. (2018), on whole characters and whole alphabetic words."""

import re

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.mpe_tags import Pieces, pad_batch
from subchar_tf.tokenization.vocabulary import BOS, CONTINUATION_BYTES, EOS, Kind, Vocabulary
from trainer.config.settings import UnsupervisedSettings

MASK_ID = BOS
"""No source contains the start token, so there it can represent a masked unit."""

_LETTER = re.compile("[0-9A-Za-zÀ-ÖØ-öø-ɏͰ-ԯ]")


class Noise:
    """Shuffles units locally, drops some and masks some."""

    def __init__(self, vocabulary: Vocabulary, settings: UnsupervisedSettings) -> None:
        self._settings, self._ends_character = settings, vocabulary.ends_character
        texts = [text if kind == Kind.TEXT else "." for kind, text in vocabulary.pieces]
        self._starts_with_letter = np.array([bool(_LETTER.match(text)) for text in texts])
        # The space before a word belongs to it.
        self._ends_in_word = np.array([x[-1] == " " or bool(_LETTER.match(x[-1])) for x in texts])
        self._is_continuation = np.zeros(len(texts), bool)
        self._is_continuation[CONTINUATION_BYTES] = True

    def _find_unit_starts(self, ids: tf.Tensor) -> tf.Tensor:
        previous = tf.pad(ids[:, :-1], [[0, 0], [1, 0]])
        is_inner = tf.gather(self._ends_in_word, previous)
        is_inner &= tf.gather(self._starts_with_letter, ids)
        is_inner |= tf.gather(self._is_continuation, ids)
        return tf.gather(self._ends_character, previous) & ~is_inner

    def __call__(self, ids: tf.Tensor, seed: tf.Tensor) -> Pieces:
        """Returns a noised copy of the padded `ids` [batch, length], determined by `seed`."""
        settings, is_start = self._settings, self._find_unit_starts(ids)
        units = tf.maximum(tf.cumsum(tf.cast(is_start, tf.int32), 1) - 1, 0)
        uniform = tf.random.stateless_uniform([*tf.unstack(tf.shape(ids)), 3], seed)
        shift, drop, mask = tf.unstack(tf.gather(uniform, units, batch_dims=1), 3, 2)
        is_masked = mask < settings.noise_blank
        is_kept = (ids > EOS) & (drop >= settings.noise_drop) & (is_start | ~is_masked)
        # Integer keys let the unit index break ties, so that pieces of two units never interleave.
        keys = tf.cast((tf.cast(units, tf.float32) + shift * settings.noise_shuffle) * 64, tf.int32)
        order = tf.argsort(keys * tf.shape(ids)[1] + units, 1, stable=True)
        ids = tf.gather(tf.where(is_masked, MASK_ID, ids), order, batch_dims=1)
        is_kept = tf.gather(is_kept, order, batch_dims=1)
        return pad_batch(tf.ragged.boolean_mask(ids, is_kept), self._ends_character)
