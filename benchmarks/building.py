"""Compares building records from an existing vocabulary with SentencePiece encoding alone."""

import tempfile

import sentencepiece

from benchmarks.processes import CORE_COUNT
from benchmarks.report import Measurement
from benchmarks.timing import time_call
from benchmarks.workspace import Workspace
from tfrecords_builder.build import build_records
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import read_corpus

_TASK = "Building records, excluding the vocabulary"


def run_building(workspace: Workspace) -> None:
    config, vocabularies = workspace.data_config, workspace.prepare_dataset().vocabularies
    with tempfile.TemporaryDirectory() as directory:
        timing = time_call(build_records, f"{directory}/data", config, vocabularies)
    notes = f"from files to files on {CORE_COUNT} core(s), {timing.cpu_seconds:.1f} s of CPU time"
    speed = timing.result.pair_count / timing.seconds
    result = Measurement(_TASK, "subchar-tf", speed, "pairs/s", notes=notes)

    pairs, seconds = [pair for pair, _ in read_corpus(config, FilterStats())], 0.0
    for vocabulary, texts in zip(vocabularies, zip(*pairs)):
        model = vocabulary.sentencepiece_model
        encoder = sentencepiece.SentencePieceProcessor(model_proto=model, num_threads=1)
        seconds += time_call(encoder.encode, list(texts)).seconds
    notes = "encoding only, in memory, on one thread"
    baseline = Measurement(_TASK, "SentencePiece", len(pairs) / seconds, "pairs/s", notes=notes)
    workspace.report.compare(workspace.report.add(result), workspace.report.add(baseline))
