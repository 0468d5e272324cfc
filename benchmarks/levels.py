"""Compares speed and sequence length on unmerged strokes with those on characters."""

from typing import Any

from benchmarks.report import Measurement
from benchmarks.timing import time_call
from benchmarks.training import MODEL, measure_subchar, report_throughput
from benchmarks.workspace import Workspace
from subchar_tf.core.backend import keras, tf
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.generator import LENGTH_SLACK
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.models.base import build_model
from subchar_tf.models.settings import ModelSettings
from subchar_tf.ops.weight_cache import PersistentWeightCache
from subchar_tf.tokenization.tokenizer import build_tokenizers
from subchar_tf.translator import Translator
from tfrecords_builder.dataset import PreparedDataset

LEVELS: dict[str, dict[str, Any]] = {
    "`char`": {"level": "char"},
    "unmerged `stroke`": {"level": "stroke", "merges": False},
}


def _measure_translation(workspace: Workspace, name: str, dataset: PreparedDataset) -> Measurement:
    """Times greedy search with random weights, which decode up to the length limit.

    The limit is set so that the output has as many pieces in total as the references.
    """
    sentence_count, vocabularies = workspace.settings.sentences // 4, dataset.vocabularies
    sources, references = (texts[:sentence_count] for texts in workspace.dev_texts)
    source_length, target_length = (
        tokenizer.encode(tf.constant(texts)).row_lengths().numpy().mean() + 1
        for tokenizer, texts in zip(build_tokenizers(vocabularies), (sources, references))
    )
    # Each limit is rounded down, which removes half a piece on average.
    length_ratio = max(target_length - LENGTH_SLACK + 0.5, 0) / source_length
    keras.utils.set_random_seed(0)
    model = build_model(ModelSettings(MODEL).resolve("small"), vocabularies)
    language_pair = dataset.language_pair._replace(length_ratio=length_ratio)
    pipeline = Pipeline(model, vocabularies, language_pair, PersistentWeightCache())
    translator = Translator(pipeline, DecodingSettings(beam_size=1, max_repeats=0))
    translator.n_best(sources[:1])
    seconds, _, results = time_call(translator.n_best, sources)
    truncated = sum(best.status == "truncated" for best, *_ in results) / len(results)
    notes = f"untrained; {truncated:.0%} reached a limit of {target_length:.0f} pieces on average"
    task, speed = "Translating by level, greedy", sum(map(len, references)) / seconds
    return workspace.report.add(Measurement(task, name, speed, "characters/s", "float32", notes))


def run_levels(workspace: Workspace) -> None:
    results = []
    for name, overrides in LEVELS.items():
        dataset = workspace.prepare_dataset(**overrides)
        throughput = measure_subchar(workspace, dataset, name)
        measurements = [report_throughput(workspace, "Training by level", dataset, throughput)]
        measurements.append(_measure_translation(workspace, name, dataset))
        pieces = dataset.manifest.pieces
        for unit, count in (("pair", sum(pieces.values())), ("target", pieces["target"])):
            length = count / dataset.pair_count
            measurements.append(Measurement("Length by level", name, length, f"pieces/{unit}"))
        results.append(measurements)
    for char_result, stroke_result in zip(*results):
        workspace.report.compare(stroke_result, char_result)
