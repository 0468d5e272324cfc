"""Replaces out-of-vocabulary characters by variants from the training source: 們 by 们."""

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.core.languages import HAN_BASIC, HAN_UNIFIED_BLOCKS
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.batching import map_in_batches
from subchar_tf.oov.bigram_counts import SENTENCE_BOUNDARY, BigramCounts
from subchar_tf.oov.variant_predictor import OOV, VariantPredictor
from subchar_tf.oov.variants import find_vocabulary_variants

_BATCH_CHARACTERS = 4096
_HAN_END = HAN_UNIFIED_BLOCKS[-1].stop


class OovNormalizer(tf.Module):
    """Looks variants up in OpenCC (`--fold_variants`) and predicts the others (`--guess`)."""

    def __init__(self, counts: BigramCounts, language: str, settings: DecodingSettings) -> None:
        super().__init__()
        alphabet = counts.characters.keys
        replacements = np.zeros(_HAN_END + 1, np.int32)  # by code point; 0 keeps the character
        self._predictor = None
        if settings.guess != "off":
            use_components = settings.guess == "components"
            self._predictor = VariantPredictor(counts, use_components=use_components)
            replacements[HAN_BASIC.start : HAN_BASIC.stop] = OOV
            replacements[alphabet[alphabet < _HAN_END]] = 0
        if settings.fold_variants:
            for variant, form in find_vocabulary_variants(language, {*map(chr, alphabet)}).items():
                replacements[ord(variant)] = ord(form)
        self._replacements = tf.constant(replacements)

    def _look_up_replacements(self, text: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        code_points = tf.strings.unicode_decode(text + SENTENCE_BOUNDARY, "UTF-8")
        return code_points, tf.gather(self._replacements, tf.minimum(code_points.values, _HAN_END))

    def _normalize_batch(self, text: tf.Tensor) -> tf.Tensor:
        code_points, replacements = self._look_up_replacements(text)
        normalized = tf.where(replacements > 0, replacements, code_points.values)
        if self._predictor:
            normalized = self._predictor(normalized, replacements == OOV)
        text = tf.strings.unicode_encode(code_points.with_values(normalized), "UTF-8")
        lengths = tf.strings.length(text) - len(SENTENCE_BOUNDARY)
        return tf.strings.substr(text, tf.zeros_like(lengths), lengths)

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """Normalizes `text` [batch], valid UTF-8 in NFC. Skips rows without an OOV character."""
        code_points, replacements = self._look_up_replacements(text)
        oov_indices = tf.where(replacements != 0)[:, 0]
        row_indices = tf.unique(tf.gather(code_points.value_rowids(), oov_indices)).y

        def normalize_rows() -> tf.Tensor:
            oov_text = tf.gather(text, row_indices)
            [normalized] = map_in_batches(
                lambda indices: [self._normalize_batch(tf.gather(oov_text, indices))],
                tf.gather(code_points.row_lengths(), row_indices),
                _BATCH_CHARACTERS,
                [tf.TensorSpec([], tf.string)],
            )
            return tf.tensor_scatter_nd_update(text, row_indices[:, None], normalized)

        return tf.cond(tf.size(row_indices) > 0, normalize_rows, lambda: text)
