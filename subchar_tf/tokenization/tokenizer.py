"""Text to ids and back, in TensorFlow and TF.Text ops: the only implementation of either."""

from collections.abc import Callable, Mapping

from subchar_tf.core.backend import tf, tf_text
from subchar_tf.tokenization.mpe_tags import Pieces, compute_tags, pad_batch
from subchar_tf.tokenization.vocabulary import DECOMPOSED_KINDS, Vocabularies, Vocabulary


def build_string_table(entries: Mapping[str, str]) -> tf.lookup.StaticHashTable:
    """Returns a lookup table of `entries` that yields the empty string for a missing key."""
    entries = {"": "", **entries}  # TensorFlow rejects an empty table
    keys, values = (tf.constant(list(column)) for column in (entries, entries.values()))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), "")


def drop_invalid_utf8(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="ignore")


class Tokenizer(tf.Module):
    """`decode(encode(text))` is the NFC form of any `text`, after the optional `normalizer`."""

    def __init__(
        self, vocabulary: Vocabulary, normalizer: Callable[[tf.Tensor], tf.Tensor] | None = None
    ) -> None:
        super().__init__()
        self._normalizer = normalizer
        self._expansion_ids = tf.constant(vocabulary.expansion_ids, tf.int32)
        self._expansion_splits = tf.constant(vocabulary.expansion_splits, tf.int32)
        self._vocabulary = vocabulary
        self._composition_table: tf.lookup.StaticHashTable | None = None
        self._piece_bytes = tf.constant(vocabulary.piece_bytes)
        self._is_decomposed = tf.constant([x.kind in DECOMPOSED_KINDS for x in vocabulary.pieces])
        self.ends_character = tf.constant(vocabulary.ends_character)

    def _compose(self, decompositions: tf.Tensor) -> tf.Tensor:
        if self._composition_table is None:  # Built lazily: it is large and only `decode` uses it.
            characters = {value: key for key, value in self._vocabulary.decompositions.items()}
            with tf.init_scope():
                self._composition_table = build_string_table(characters)
        return self._composition_table.lookup(decompositions)

    def encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        """Maps valid UTF-8 [batch] to piece ids [batch, None]."""
        # The SentencePiece resource is freed with the kernel that created it, and
        # `tf.random.set_seed` discards eager kernels. So each calling graph creates its own.
        sentencepiece = tf_text.SentencepieceTokenizer(self._vocabulary.sentencepiece_model)
        text = tf_text.normalize_utf8(text, "NFC")
        units = sentencepiece.tokenize(self._normalizer(text) if self._normalizer else text)
        spans = tf.ragged.range(
            tf.gather(self._expansion_splits, units.values),
            tf.gather(self._expansion_splits, units.values + 1),
        )
        return tf.RaggedTensor.from_row_splits(
            tf.gather(self._expansion_ids, spans.values),
            tf.gather(spans.row_splits, units.row_splits),
            validate=False,
        )

    def compute_tags(self, ids: tf.RaggedTensor) -> tf.RaggedTensor:
        """Returns the MPE tags of `ids`, whose rows must form complete characters."""
        return ids.with_values(compute_tags(tf.gather(self.ends_character, ids.values)))

    def pad_batch(self, ids: tf.RaggedTensor) -> Pieces:
        return pad_batch(ids, self.ends_character)

    def decode(self, ids: tf.Tensor) -> tf.Tensor:
        """Maps padded ids [batch, length] to text [batch].

        Special pieces, incomplete characters and invalid decompositions are dropped.
        """
        batch_size, length = tf.shape(ids)[0], tf.shape(ids)[1]
        ends_character = tf.gather(self.ends_character, ids)
        is_decomposed = tf.gather(self._is_decomposed, ids)
        # Join the symbols of each character at the position of its final piece.
        character_indices = tf.cumsum(tf.cast(ends_character, tf.int32), axis=1, exclusive=True)
        character_indices += length * tf.range(batch_size)[:, None]
        texts = tf.gather(self._piece_bytes, ids)  # literal characters, a byte, or symbols
        symbols = tf.strings.unsorted_segment_join(
            tf.where(is_decomposed, texts, ""), character_indices, batch_size * length
        )
        decompositions = tf.where(ends_character, tf.gather(symbols, character_indices), "")
        texts = tf.where(is_decomposed, self._compose(decompositions), texts)
        return drop_invalid_utf8(tf.strings.reduce_join(texts, axis=1))


def build_tokenizers(vocabularies: Vocabularies) -> tuple[Tokenizer, Tokenizer]:
    """Returns the source and target tokenizers: one object if the vocabulary is shared."""
    source = Tokenizer(vocabularies.source)
    is_shared = vocabularies.target is vocabularies.source
    return source, source if is_shared else Tokenizer(vocabularies.target)
