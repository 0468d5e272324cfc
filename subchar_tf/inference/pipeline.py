"""The graph from raw text to raw text. It never raises on content: each row has a status."""

from subchar_tf.core.backend import tf
from subchar_tf.core.languages import uses_spaces
from subchar_tf.decoding.greedy import Sampler, select_argmax
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference import sentence_splitter as splitter
from subchar_tf.inference.batching import map_in_batches
from subchar_tf.inference.compiled_generator import CompiledGenerator
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.inference.oov_normalizer import OovNormalizer
from subchar_tf.models.base import TranslationModel
from subchar_tf.ops.weight_cache import PerCallWeightCache, WeightCache, use_weight_cache
from subchar_tf.tokenization.tokenizer import Tokenizer, build_tokenizers
from subchar_tf.tokenization.vocabulary import EOS, PAD, Vocabularies

MAX_SCORED_PIECES = 2048
COMPILED_BATCH_TOKENS = 65_536
_BATCH_TOKENS = 2048
_MIN_SEGMENT_LIMIT = 64

Outputs = dict[str, tf.Tensor]


class Pipeline:
    """Builds the ops of each inference task. Call its methods inside a `tf.function`."""

    def __init__(
        self,
        model: TranslationModel,
        vocabularies: Vocabularies,
        language_pair: LanguagePairStats,
        weight_cache: WeightCache | None = None,
        normalizer: OovNormalizer | None = None,
        source_language_id: int = 0,
        compiled: bool = False,
    ) -> None:
        """Pass a persistent `weight_cache` only for a model whose weights are frozen.

        With `compiled`, `translate` runs the greedy search under XLA and takes no other settings.
        """
        self.model, self.vocabularies, self.language_pair = model, vocabularies, language_pair
        self.weight_cache, self._source_language_id = weight_cache, source_language_id
        self.network = model.with_direction(source_language_id, 1 - source_language_id)
        source, target = vocabularies
        self.source_tokenizer, self.target_tokenizer = build_tokenizers(vocabularies)
        if normalizer:
            self.source_tokenizer = Tokenizer(source, normalizer)
        max_length = max(language_pair.longest_source, _MIN_SEGMENT_LIMIT)
        self._splitter = splitter.SentenceSplitter(self.source_tokenizer, source, max_length)
        generator = SequenceGenerator(self.network, target, language_pair, weight_cache)
        self._generator: SequenceGenerator | CompiledGenerator = generator
        self.is_compiled, self._batch_tokens = compiled, _BATCH_TOKENS
        if compiled:
            self._batch_tokens = COMPILED_BATCH_TOKENS
            self._generator = CompiledGenerator(
                generator, [max_length // 8 * 8 + 8], self._batch_tokens
            )

    def reverse(self) -> "Pipeline":
        """Returns the other direction of a bidirectional model."""
        arguments = self.model, self.vocabularies, self.language_pair.reverse(), self.weight_cache
        return Pipeline(*arguments, None, 1 - self._source_language_id, self.is_compiled)

    def translate(
        self, text: tf.Tensor, settings: DecodingSettings, sampler: Sampler = select_argmax
    ) -> Outputs:
        """Maps `text` [rows] to `translation`, `score` and `status`, each [rows, beam_size].

        A row's k-th translation joins the k-th best of each of its sentences.
        """
        text, status = splitter.validate_rows(text)
        segments, beam_size = self._splitter(text), settings.beam_size

        def translate_batch(indices: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            source = self.source_tokenizer.pad_batch(tf.gather(segments.ids, indices))
            ids, log_probs = self._generator(
                source, settings, lambda log_probs, key: sampler(log_probs, key + 8192 * indices[0])
            )
            lengths = tf.math.count_nonzero(ids, 2, dtype=tf.int32)
            ids = ids[:, :, : tf.reduce_max(lengths)]
            texts = self.target_tokenizer.decode(tf.reshape(ids, [-1, tf.shape(ids)[2]]))
            is_truncated = ~tf.reduce_any(ids == EOS, 2)
            sums = [tf.cast(x, tf.float32) for x in (log_probs, lengths, is_truncated)]
            return tf.reshape(texts, [-1, beam_size]), tf.stack(sums, 2)

        specs = [tf.TensorSpec([beam_size], tf.string), tf.TensorSpec([beam_size, 3])]
        max_tokens = self._batch_tokens * min(beam_size, 2) // beam_size
        texts, sums = map_in_batches(translate_batch, segments.ids.row_lengths(), max_tokens, specs)
        row_count = tf.size(text)
        row_indices = tf.gather(segments.row_indices, segments.line_indices)
        sums = tf.math.unsorted_segment_sum(sums, row_indices, row_count)
        log_probs, lengths, truncated_counts = tf.unstack(sums, 3, 2)
        separator = " " if uses_spaces(self.language_pair.target_lang) else ""
        return {
            "translation": splitter.join_segments(texts, segments, row_count, separator),
            "score": tf.math.divide_no_nan(log_probs, lengths),
            "status": tf.where(truncated_counts > 0, splitter.TRUNCATED, status[:, None]),
        }

    def score(self, source: tf.Tensor, target: tf.Tensor) -> Outputs:
        """Returns `score` (mean log-probability per piece), `pieces` and `status`, each [rows].

        Rows are scored whole, not sentence by sentence. Unequal row counts reject every row.
        """
        row_count = tf.size(source)
        is_unpaired = tf.fill([row_count], tf.size(target) != row_count)
        target = tf.concat([target, tf.fill([row_count], "")], 0)[:row_count]
        source, status = splitter.validate_rows(source)
        target, target_status = splitter.validate_rows(target)
        source_ids = self.source_tokenizer.encode(splitter.normalize_whitespace(source))
        target_ids = self.target_tokenizer.encode(splitter.normalize_whitespace(target))
        lengths = tf.maximum(source_ids.row_lengths(), target_ids.row_lengths())
        status = tf.where(status == splitter.OK, target_status, status)
        status = tf.where(lengths > MAX_SCORED_PIECES, splitter.TOO_LONG, status)
        status = tf.where(is_unpaired, "unpaired", status)
        valid_rows = tf.cast(tf.where(status == splitter.OK)[:, 0], tf.int32)

        def score_batch(indices: tf.Tensor) -> list[tf.Tensor]:
            row_indices = tf.gather(valid_rows, indices)
            source = self.source_tokenizer.pad_batch(tf.gather(source_ids, row_indices))
            target = self.target_tokenizer.pad_batch(tf.gather(target_ids, row_indices))
            log_probs = tf.nn.log_softmax(self.network((source, target)))
            log_probs = tf.gather(log_probs, target.ids, batch_dims=2)
            weights = tf.cast(target.ids != PAD, tf.float32)
            return [tf.reduce_sum(tf.stack([log_probs * weights, weights], 2), 1)]

        with use_weight_cache(self.weight_cache or PerCallWeightCache()):
            lengths, specs = tf.gather(lengths, valid_rows), [tf.TensorSpec([2])]
            [sums] = map_in_batches(score_batch, lengths, _BATCH_TOKENS, specs)
        sums = tf.math.unsorted_segment_sum(sums, valid_rows, row_count)
        log_probs, piece_counts = tf.unstack(sums, 2, 1)
        scores = tf.math.divide_no_nan(log_probs, piece_counts)
        return {"score": scores, "pieces": tf.cast(piece_counts, tf.int32), "status": status}

    def compute_attention(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """For one pair, returns the source ids, the target ids and the weights [target, source]."""
        source = self.source_tokenizer.pad_batch(self.source_tokenizer.encode(source[None]))
        target = self.target_tokenizer.pad_batch(self.target_tokenizer.encode(target[None]))
        weights = self.network.run_teacher_forcing(source, target).attention[0]
        indices = self.network.source_embedder.align_to_memory(source).indices[0]
        return source.ids[0], target.ids[0], tf.cast(tf.gather(weights, indices, axis=1), "float32")
