"""Measures how many output characters are valid without the composition constraint."""

from collections.abc import Iterable, Sequence

from subchar_tf.core.backend import tf
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.inference.parallel_runner import ParallelRunner
from subchar_tf.inference.pipeline import Outputs, Pipeline
from subchar_tf.tokenization.vocabulary import Kind, Vocabulary


def compute_composable_fraction(rows: Iterable[Iterable[int]], vocabulary: Vocabulary) -> float:
    """Returns the fraction of valid characters in `rows` of piece ids, ignoring byte pieces."""
    decompositions = set(vocabulary.decompositions.values())
    valid_count = invalid_count = 0
    for row in rows:
        prefix = ""  # the symbols of the unfinished character
        for kind, text in (vocabulary.pieces[piece_id] for piece_id in row):
            if kind == Kind.PART:
                prefix += text
                continue
            if kind == Kind.END and prefix + text in decompositions:
                valid_count += 1
            else:
                invalid_count += kind == Kind.END or bool(prefix)
                valid_count += len(text) if kind == Kind.TEXT else 0
            prefix = ""
        invalid_count += bool(prefix)
    return 1 - invalid_count / max(valid_count + invalid_count, 1)


def measure_unconstrained_composition(pipeline: Pipeline, sources: Sequence[str]) -> float:
    """Returns the composable fraction of the unconstrained greedy translations of `sources`."""
    tokenizer, vocabulary = pipeline.source_tokenizer, pipeline.vocabularies.target
    language_pair = pipeline.language_pair
    generator = SequenceGenerator(
        pipeline.network, vocabulary, language_pair, pipeline.weight_cache, constrained=False
    )

    def generate_ids(text: tf.Tensor, _seed: tf.Tensor) -> Outputs:
        source_ids = tokenizer.pad_batch(tokenizer.encode(text)[:, : language_pair.longest_source])
        return {"ids": generator(source_ids, DecodingSettings(beam_size=1)).ids[:, 0]}

    rows = ParallelRunner(generate_ids)(sources)
    return compute_composable_fraction((row["ids"] for row in rows), vocabulary)
