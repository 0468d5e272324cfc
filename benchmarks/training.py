"""Measures the training throughput of `small` models and of the peers' equivalents."""

import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.peers.eole import build_eole_trainer
from benchmarks.peers.opennmt import build_opennmt_trainers
from benchmarks.peers.token_files import prepare_peer_corpus
from benchmarks.processes import build_command
from benchmarks.report import Measurement
from benchmarks.settings import BATCH_TOKENS, DROPOUT_RATE, LOG_INTERVAL
from benchmarks.throughput import Throughput, TrainerSpec, measure_throughput
from benchmarks.workspace import Workspace
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.shards import read_shard

MODEL = "transformer_mpe"
_MAX_STEPS = 100_000  # never reached: `measure_throughput` stops the trainer
_SAMPLE_SIZE = 5000


def _compute_characters_per_token(dataset: PreparedDataset) -> float:
    """Estimates it on the targets. Every trainer counts the end-of-sentence id as a token."""
    targets = read_shard(*dataset.shards[0]).target
    ids = tf.RaggedTensor.from_row_splits(targets.ids, targets.row_splits)[:_SAMPLE_SIZE]
    texts = Tokenizer(dataset.vocabularies.target).decode(ids.to_tensor())
    char_count = tf.strings.length(texts, "UTF8_CHAR").numpy().sum()
    return float(char_count / (ids.row_lengths() + 1).numpy().sum())


def measure_subchar(
    workspace: Workspace, dataset: PreparedDataset, name: str, model: str = MODEL, **flags: Any
) -> Throughput:
    """Measures `trainer.task` with the additional `flags`. `name` labels the result."""
    flags |= {"model": model, "batch_tokens": BATCH_TOKENS, "dropout": DROPOUT_RATE}
    flags |= {"train_steps": _MAX_STEPS, "validate_every": _MAX_STEPS, "log_every": LOG_INTERVAL}
    flags |= {"size": "small", "data_dir": dataset.directory}
    with tempfile.TemporaryDirectory() as job_dir:
        command = build_command("trainer.task", job_dir=job_dir, **flags)
        trainer = TrainerSpec(name, command, r"(?P<tokens>\d+) tokens/s", r"(\d+) weights")
        return measure_throughput(trainer, workspace.settings.steps)


def report_throughput(
    workspace: Workspace, task: str, dataset: PreparedDataset, throughput: Throughput
) -> Measurement:
    trainer, parameter_count, precision, tokens_per_second, _ = throughput
    speed = tokens_per_second * _compute_characters_per_token(dataset)
    notes = ", ".join(filter(None, [f"{parameter_count:,} parameters", trainer.notes]))
    measurement = Measurement(task, trainer.name, speed, "characters/s", precision, notes)
    return workspace.report.add(measurement)


def _compare_trainers(workspace: Workspace, model: str) -> list[Throughput]:
    """Returns the throughput of subchar-tf, followed by those of the peers."""
    dataset, corpus = workspace.prepare_dataset(), prepare_peer_corpus(workspace)
    task = f"Training `{model}` `small`"
    throughputs = [measure_subchar(workspace, dataset, "subchar-tf", model)]
    results, baselines = [report_throughput(workspace, task, dataset, throughputs[0])], []
    if model == MODEL:  # the peers use Adam, whose steps are cheaper than Muon's
        adam = measure_subchar(workspace, dataset, "subchar-tf --optimizer=adam", optimizer="adam")
        results.append(report_throughput(workspace, task, dataset, adam))
    with tempfile.TemporaryDirectory() as directory:
        peers = build_opennmt_trainers(corpus, Path(directory), model, _MAX_STEPS)
        if model == MODEL:
            # subchar-tf selects bfloat16 only on CPUs that support it; elsewhere it is far slower.
            for precision in sorted({"float32", throughputs[0].precision}):
                arguments = corpus, Path(directory), precision, _MAX_STEPS
                peers.append(build_eole_trainer(workspace.settings, *arguments))
        for peer in peers:
            throughputs.append(measure_throughput(peer, workspace.settings.steps))
            baselines.append(report_throughput(workspace, task, dataset, throughputs[-1]))
    for result in results:
        workspace.report.compare(result, max(baselines, key=lambda baseline: baseline.value))
    return throughputs


def run_training(workspace: Workspace) -> None:
    subchar, *peers = _compare_trainers(workspace, MODEL)
    speeds = {"our_tokens": subchar.tokens_per_second, "precision": subchar.precision}
    speeds["opennmt_steps"] = max(peer.steps_per_second for peer in peers)
    workspace.get_cache_path("speeds", MODEL).write_text(json.dumps(speeds))


def load_speeds(workspace: Workspace) -> dict[str, Any]:
    """Returns the per-second rates that `run_training` saved, running it first if necessary."""
    if not (path := workspace.get_cache_path("speeds", MODEL)).exists():
        run_training(workspace)
    return dict(json.loads(path.read_text()))


def run_gnmt(workspace: Workspace) -> None:
    _compare_trainers(workspace, "gnmt")
