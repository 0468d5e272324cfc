"""Greedy translation with the weights in training."""

from subchar_tf.core.backend import tf
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.compiled_generator import CompiledGenerator
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.models.base import TranslationModel
from subchar_tf.tokenization.mpe_tags import Pieces, pad_batch
from subchar_tf.tokenization.vocabulary import EOS, FIRST_BYTE, PAD
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import SIDES

_LENGTH_RATIO = 1.5
_COMPILED_LENGTHS = (32, 96)
_COMPILED_BATCH_TOKENS = 16_384


class BackTranslator:
    """Translates from the language `side` into whole characters with their tags."""

    def __init__(
        self, model: TranslationModel, dataset: PreparedDataset, side: int, compiled: bool
    ) -> None:
        vocabulary, counts = dataset.vocabularies.target, dataset.manifest.pieces
        ratio = max(counts[SIDES[1 - side]] / max(counts[SIDES[side]], 1), 1)
        pair = dataset.language_pair.reverse() if side else dataset.language_pair
        pair = pair._replace(length_ratio=_LENGTH_RATIO * ratio)
        generator = SequenceGenerator(model.with_direction(side, 1 - side), vocabulary, pair)
        self._generator: SequenceGenerator | CompiledGenerator = generator
        if compiled:
            max_length = dataset.config.corpus.max_length + 1
            lengths = [*(x for x in _COMPILED_LENGTHS if x < max_length), max_length]
            self._generator = CompiledGenerator(generator, lengths, _COMPILED_BATCH_TOKENS)
        self._ends_character = vocabulary.ends_character
        self._can_end = vocabulary.ends_character.copy()
        self._can_end[PAD] = self._can_end[FIRST_BYTE : FIRST_BYTE + 256] = False

    def __call__(self, source: Pieces) -> Pieces:
        ids = tf.cond(
            tf.size(source.ids) > 0,
            lambda: self._generator(source, DecodingSettings(beam_size=1)).ids[:, 0],
            lambda: tf.zeros([0, 1], tf.int32),
        )
        # The length limit may have truncated a character.
        later_ends = tf.cumsum(tf.cast(tf.gather(self._can_end, ids), tf.int32), 1, reverse=True)
        ids = tf.ragged.boolean_mask(ids, (later_ends > 0) & (ids > EOS))
        return pad_batch(ids, self._ends_character)
