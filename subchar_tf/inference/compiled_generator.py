"""Runs the compiled greedy search on batches of any shape, by padding them to a few fixed ones."""

from typing import Any

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.decoding.loop import Hypotheses
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.tokenization.mpe_tags import Pieces


class CompiledGenerator:
    """Replaces `generator` where the beam size is 1.

    It pads the source to the shortest of `lengths` that holds it, and searches `batch_tokens`
    source positions at a time. Each length is compiled on first use. A source that is longer than
    all `lengths` is truncated.
    """

    def __init__(self, generator: SequenceGenerator, lengths: list[int], batch_tokens: int) -> None:
        self._lengths, self._batch_tokens = lengths, batch_tokens
        self._search = graph_function(generator.search_in_fixed_shape, jit_compile=True)

    def _search_at_length(self, source: Pieces, max_repeats: int, length: int) -> Hypotheses:
        batch_size, row_count = max(self._batch_tokens // length, 1), tf.shape(source.ids)[0]

        def split_into_batches(x: tf.Tensor) -> tf.Tensor:
            x = x[:, :length]
            x = tf.pad(x, [[0, -row_count % batch_size], [0, length - tf.shape(x)[1]]])
            return tf.reshape(x, [-1, batch_size, length])

        ids, log_probs = tf.map_fn(
            lambda batch: self._search(batch, max_repeats),
            Pieces(*map(split_into_batches, source)),
            parallel_iterations=1,
            fn_output_signature=Hypotheses(tf.int32, tf.float32),
        )
        ids = tf.reshape(ids, [-1, 1, tf.shape(ids)[3]])
        return Hypotheses(ids[:row_count], tf.reshape(log_probs, [-1, 1])[:row_count])

    def __call__(
        self, source: Pieces, settings: DecodingSettings, _sampler: Any = None
    ) -> Hypotheses:
        index = tf.reduce_sum(tf.cast(tf.shape(source.ids)[1] > self._lengths[:-1], tf.int32))
        branches = [
            lambda length=length: self._search_at_length(source, settings.max_repeats, length)
            for length in self._lengths
        ]
        return tf.switch_case(index, branches)
