"""Connects a model to the searches: source pieces in, constrained hypotheses out."""

import math
from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.decoding.beam import beam_search
from subchar_tf.decoding.compiled_greedy import compiled_greedy_search
from subchar_tf.decoding.constraints import CompositionConstraint, add_repetition_constraint
from subchar_tf.decoding.greedy import Sampler, greedy_search, select_argmax
from subchar_tf.decoding.loop import Hypotheses, SearchInputs, StepOutput
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.models.base import EncoderDecoder
from subchar_tf.ops.weight_cache import PerCallWeightCache, WeightCache, use_weight_cache
from subchar_tf.tokenization.automaton import build_automaton
from subchar_tf.tokenization.mpe_tags import Pieces, compute_tag
from subchar_tf.tokenization.vocabulary import PAD, Vocabulary

LENGTH_SLACK = 10


class SequenceGenerator:
    """Pass a persistent `weight_cache` only for a model whose weights are frozen."""

    def __init__(
        self,
        model: EncoderDecoder,
        vocabulary: Vocabulary,
        language_pair: LanguagePairStats,
        weight_cache: WeightCache | None = None,
        *,
        constrained: bool = True,
    ) -> None:
        self._model, self._language_pair, self._weight_cache = model, language_pair, weight_cache
        self._ends_character, self._constraint = tf.constant(vocabulary.ends_character), None
        if constrained:
            self._constraint = CompositionConstraint(build_automaton(vocabulary), len(vocabulary))

    def _compute_max_lengths(self, source: Pieces) -> tf.Tensor:
        source_lengths = tf.reduce_sum(tf.cast(source.ids != PAD, tf.float32), 1)
        lengths = tf.cast(source_lengths * self._language_pair.length_ratio, tf.int32)
        return tf.minimum(lengths, 2 * self._language_pair.longest_target) + LENGTH_SLACK

    def _build_inputs(
        self, source: Pieces, settings: DecodingSettings, max_length: int = 0
    ) -> SearchInputs:
        model, beam_size = self._model, settings.beam_size

        def run_step(memory: Any, state: Any, ids: tf.Tensor, position: tf.Tensor) -> StepOutput:
            (decoder_state, depths), ends_character = state, tf.gather(self._ends_character, ids)
            pieces = Pieces(ids, compute_tag(depths, ends_character))
            output, decoder_state = model.run_step(
                memory, decoder_state, pieces, position, beam_size
            )
            log_probs = tf.nn.log_softmax(model.compute_logits(output.hidden))
            depths = (depths + 1) * tf.cast(~ends_character, tf.int32)
            return StepOutput(log_probs, output.attention, (decoder_state, depths))

        count = tf.shape(source.ids)[0] * beam_size
        state = (model.decoder.create_state(count, max_length), tf.zeros([count], tf.int32))
        inputs = SearchInputs(
            run_step, model.encode(source), state, self._compute_max_lengths(source)
        )
        if self._constraint:
            inputs = self._constraint(inputs, count)
        if max_repeats := settings.max_repeats:
            inputs = add_repetition_constraint(inputs, count, max_repeats, self._ends_character)
        return inputs

    def __call__(
        self, source: Pieces, settings: DecodingSettings, sampler: Sampler = select_argmax
    ) -> Hypotheses:
        """Returns `beam_size` hypotheses for each sentence. `sampler` applies to a beam of 1."""
        with use_weight_cache(self._weight_cache or PerCallWeightCache()):
            inputs = self._build_inputs(source, settings)
            if settings.beam_size == 1:
                return greedy_search(inputs, sampler)
            penalties = settings.length_penalty, settings.coverage_penalty
            source_mask = self._model.source_embedder.align_to_memory(source).padding_mask
            return beam_search(inputs, settings.beam_size, *penalties, source_mask)

    def search_in_fixed_shape(self, source: Pieces, max_repeats: int) -> Hypotheses:
        """Searches greedily inside a `jit_compile` function. Empty rows generate nothing."""
        pair, settings = self._language_pair, DecodingSettings(1, max_repeats=max_repeats)
        max_length = math.ceil(source.ids.shape[1] * pair.length_ratio)
        max_length = -(-(min(max_length, 2 * pair.longest_target) + LENGTH_SLACK) // 8) * 8
        with use_weight_cache(PerCallWeightCache()):
            inputs = self._build_inputs(source, settings, max_length)
            inputs = inputs._replace(
                max_lengths=tf.where(source.ids[:, 0] == PAD, 0, inputs.max_lengths)
            )
            ids, log_probs = compiled_greedy_search(inputs, max_length)
        return Hypotheses(ids, tf.stop_gradient(log_probs))
