"""Trains eole on a GPU for --peer_steps, then subchar-tf until it reaches eole's best dev BLEU."""

import functools
import json
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.gpu_training import (
    build_our_command,
    format_task,
    get_log_interval,
    list_eole_configs,
)
from benchmarks.peers import eole, token_files
from benchmarks.processes import CORE_COUNT
from benchmarks.report import SECONDS, Measurement
from benchmarks.training_log import Checkpoint, TrainingLog, follow_training
from benchmarks.workspace import Workspace, read_source_code
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError

_CHECKPOINT_COUNT = 8
_TASKS = (
    "Time to eole's best dev BLEU from process start",
    "Time to eole's best dev BLEU as steps × median step time",
)


def _build_recipe(steps: int) -> dict[str, Any]:
    recipe = {"learning_rate": 2e-3, "decay_method": "cosine", "warmup_steps": steps // 10}
    recipe |= {"adam_beta2": 0.98, "max_grad_norm": 1.0}
    return recipe | {"save_checkpoint_steps": math.ceil(steps / _CHECKPOINT_COUNT)}


def _train_eole(workspace: Workspace, config: eole.GpuConfig, directory: Path) -> TrainingLog:
    """Trains eole, then scores the greedy dev translations of its checkpoints."""
    settings, vocabulary = workspace.settings, workspace.prepare_dataset().vocabularies.target
    steps, source = settings.peer_steps, directory / "dev"
    token_files.write_lines(source, token_files.encode_lines(vocabulary, workspace.dev_texts[0]))
    interval, recipe = min(get_log_interval(workspace, "eole"), steps), _build_recipe(steps)
    command = eole.build_gpu_command(workspace, config, directory, steps, interval, recipe)
    log = follow_training(command, lambda _: False)
    log_message(f"eole trained for {log.checkpoints[-1].seconds:.0f} s. Scoring its checkpoints.")

    def translate_dev_set(checkpoint: Checkpoint) -> list[str]:
        model_path = directory / f"model/step_{checkpoint.step}"
        options = {"model_path": str(model_path), "src": str(source), "beam_size": 1}
        options |= {"output": f"{model_path}/output", "batch_type": "sents", "batch_size": 256}
        options |= eole.get_device_options(settings) | {"compute_dtype": "fp32"}
        command = eole.build_eole_command(settings, "predict", options, model_path / "predict.yml")
        command._replace(environment=workspace.device_environment | {"OMP_NUM_THREADS": "1"}).run()
        return (model_path / "output").read_text().splitlines()

    with ThreadPoolExecutor(CORE_COUNT) as pool:
        for index, lines in enumerate(pool.map(translate_dev_set, log.checkpoints)):
            bleu = workspace.compute_bleu(token_files.decode_lines(vocabulary, lines))
            log.checkpoints[index] = log.checkpoints[index]._replace(bleu=bleu)
    return log


def _train_subchar(workspace: Workspace, size: str, bleu: float, directory: Path) -> TrainingLog:
    steps = workspace.settings.our_steps
    command = build_our_command(workspace, size, directory, train_steps=steps, export=False)
    return follow_training(command, lambda log: any(row.bleu >= bleu for row in log.checkpoints))


def _run_cached(
    workspace: Workspace, name: str, key: list[Any], train: Callable[[Path], TrainingLog]
) -> tuple[list[Checkpoint], float]:
    """Returns the checkpoints and the median step time of `train`, or of an earlier run of it."""

    def save_result(directory: Path) -> None:
        log = train(directory)
        result = [log.checkpoints, log.compute_step_seconds()]
        (directory / "result.json").write_text(json.dumps(result))

    directory = workspace.build_cached(f"gpu-{name}", key, save_result)
    rows, step_seconds = json.loads((directory / "result.json").read_text())
    for step, seconds, bleu in rows:
        log_message(f"{name}, step {step}: dev BLEU {bleu:.2f} at {seconds:.1f} s")
    return [Checkpoint(*row) for row in rows], step_seconds


def run_gpu_time_to_bleu(workspace: Workspace) -> None:
    settings, size = workspace.settings, workspace.settings.sizes[0]

    def report_times(
        name: str, checkpoints: list[Checkpoint], step_seconds: float
    ) -> list[Measurement]:
        step, seconds, bleu = max(checkpoints, key=lambda checkpoint: checkpoint.bleu)
        notes = f"step {step:,}" + f"; BLEU {target_bleu:.2f} not reached" * (bleu < target_bleu)
        return [
            workspace.report.add(
                Measurement(
                    format_task(workspace, task, size), name, time, SECONDS, "", notes, bleu
                )
            )
            for task, time in zip(_TASKS, (seconds, step * step_seconds))
        ]

    config, target_bleu, baselines = list_eole_configs(workspace, size)[0], settings.target_bleu, []
    key = [config, settings.peer_steps, _build_recipe(settings.peer_steps), settings.cpu_trial]
    if not target_bleu:
        if "eole" not in settings.trainers and not workspace.is_cached("gpu-eole", key):
            raise UserError(
                "--work_dir has no result of eole for these flags. "
                "Add eole to --trainers, or set --target_bleu."
            )
        train = functools.partial(_train_eole, workspace, config)
        baselines = report_times(str(config), *_run_cached(workspace, "eole", key, train))
        target_bleu = baselines[0].bleu or 0.0
    if "ours" in settings.trainers:
        source_code = read_source_code("trainer", "subchar_tf", "tfrecords_builder")
        key = [size, settings.our_steps, target_bleu, settings.cpu_trial, source_code]
        train = functools.partial(_train_subchar, workspace, size, target_bleu)
        results = report_times("subchar-tf", *_run_cached(workspace, "subchar-tf", key, train))
        for result, baseline in zip(results, baselines):
            if (result.bleu or 0.0) >= target_bleu:
                workspace.report.compare(result, baseline)
