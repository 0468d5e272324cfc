"""Plans and executes runs in subprocesses, reusing the results of finished stages."""

import functools
import hashlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from subchar_tf.core import cli, files
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.models.settings import ModelSettings
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import SIDES, SPLITS
from trainer import task
from trainer.experiment.corpus import find_test_sets, find_training_files
from trainer.experiment.grid import Cell, Grid
from trainer.experiment.settings import ExperimentSettings

FORMAT_VERSION = 1
_FILE_FLAGS = {"source", "reference", "training_text"}
_FILE_FLAGS |= {f"{split}_{side}" for split in (*SPLITS, "mono") for side in SIDES}
_SINGLE_THREAD_ENVIRONMENT = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
_compute_digest = functools.cache(files.compute_digest)
_directory_locks: dict[str, threading.Lock] = {}  # several runs may share a directory


def _hash_flags(flags: Mapping[str, Any]) -> str:
    """Returns a hash of `flags` in which files count by content, not by path."""
    content = {
        name: _compute_digest(value) if name in _FILE_FLAGS and isinstance(value, str) else value
        for name, value in flags.items()
    }
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]


class RunResult(NamedTuple):
    run: "Run"
    training_stats: dict[str, float]  # steps, minutes and trained_per_second
    reports: dict[str, dict[str, Any]]  # the output of trainer.evaluate per set, main set first


class Run(NamedTuple):
    """The training and evaluation of one cell with one seed."""

    cell_name: str
    directory: str
    training_arguments: list[str]  # of trainer.task
    evaluation_flags: dict[str, dict[str, Any]]  # of trainer.evaluate per set, main set first
    environment: Mapping[str, str]  # in addition to os.environ

    @property
    def job_dir(self) -> str:
        return files.join(self.directory, "job")

    def _run_module(self, module: str, arguments: list[str]) -> str:
        command = [sys.executable, "-m", module, *arguments]
        environment = {**os.environ, **self.environment}
        process = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        if process.returncode:
            message = process.stderr.rpartition("error: ")[2].strip()[-2000:]
            raise UserError(f"{self.job_dir} exited with status {process.returncode}: {message}")
        return process.stdout

    def _train_model(self) -> dict[str, float]:
        if not files.path_exists(path := files.join(self.directory, "trained.json")):
            log_message(f"Training {self.job_dir}.")
            arguments = [*self.training_arguments, f"--job_dir={self.job_dir}"]
            self._run_module("trainer.task", arguments)
            checkpoints = CheckpointStore(self.job_dir)
            state = checkpoints.read_state(checkpoints.list_steps()[-1])
            dataset = PreparedDataset.find(files.join(self.job_dir, "data"))
            assert dataset
            stats = {"steps": state["step"], "minutes": state["seconds"] / 60}
            stats["trained_per_second"] = state["passes"] * dataset.pair_count / state["seconds"]
            files.write_json(path, FORMAT_VERSION, stats)
        return files.read_json(path, FORMAT_VERSION)

    def _evaluate_set(self, name: str) -> dict[str, Any]:
        flags = self.evaluation_flags[name]
        prefix = files.join(self.directory, f"{name}-{_hash_flags(flags)}")
        report_path, output_path = f"{prefix}.json", f"{prefix}.txt"
        if not files.path_exists(report_path):
            files.remove_path(output_path)
            flags = flags | {"model_dir": self.job_dir, "output": output_path, "json": True}
            report = json.loads(self._run_module("trainer.evaluate", cli.format_arguments(flags)))
            files.write_json(report_path, FORMAT_VERSION, report)
        return files.read_json(report_path, FORMAT_VERSION) | {"translations": output_path}

    def execute(self) -> RunResult:
        with _directory_locks.setdefault(self.directory, threading.Lock()):
            training_stats = self._train_model()
            reports = {name: self._evaluate_set(name) for name in self.evaluation_flags}
        return RunResult(self, training_stats, reports)


def _plan_run(cell: Cell, seed: int, settings: ExperimentSettings) -> Run:
    cell_flags = dict(cell.flags)
    subdirectory = str(cell_flags.pop("subfolder", ""))
    flags = cli.parse_flags("", (*task.GROUPS, DecodingSettings), cli.format_arguments(cell_flags))
    if not {"source_lang", "target_lang"} <= flags.keys():
        raise UserError("Add source_lang and target_lang.")
    if reserved := flags.keys() & {"job_dir", "data_dir"}:
        raise UserError(f"The experiment sets {min(reserved)} itself. Remove it.")
    languages = flags["source_lang"], flags["target_lang"]
    is_unsupervised = ModelSettings.from_flags(flags).is_bidirectional
    paths = find_training_files(settings, languages, subdirectory, is_unsupervised)

    decoding_flags = DecodingSettings.select_fields(flags)
    training_flags = {name: value for name, value in flags.items() if name not in decoding_flags}
    training_flags = {"export": False, **training_flags, **paths, "seed": seed}
    arguments = cli.format_arguments(training_flags)
    task.validate_flags(cli.parse_flags("", task.GROUPS, arguments))

    common_flags = {"unconstrained": True, **decoding_flags}
    common_flags["training_text"] = paths["mono_source" if is_unsupervised else "train_source"]
    evaluation_flags = {
        name: common_flags | {"source": source, "reference": reference}
        for name, (source, reference) in find_test_sets(settings, languages).items()
    }
    # The hash covers flags and data, so that a changed grid never reuses a stale result.
    name = f"seed-{seed}-{_hash_flags(training_flags)}"
    directory = files.join(settings.experiment_dir, *cell.coordinates, name)
    environment = _SINGLE_THREAD_ENVIRONMENT if settings.parallel > 1 else {}
    return Run(cell.name, directory, arguments, evaluation_flags, environment)


def plan_runs(grid: Grid, settings: ExperimentSettings) -> list[Run]:
    """Validates every cell. Runs that differ only in decoding flags share one trained model."""
    runs = []
    directories: dict[tuple[str, ...], str] = {}  # by training arguments
    for cell in grid.cells:
        for seed in cell.seeds:
            try:
                run = _plan_run(cell, seed, settings)
            except UserError as error:
                raise UserError(f"{settings.grid}, {cell.name}: {error}") from None
            directory = directories.setdefault(tuple(sorted(run.training_arguments)), run.directory)
            runs.append(run._replace(directory=directory))
    return runs


def execute_runs(runs: Sequence[Run], worker_count: int) -> dict[str, list[RunResult]]:
    """Returns the results by cell name. A failure raises only after all `runs` have ended."""
    results: dict[str, list[RunResult]] = {run.cell_name: [] for run in runs}
    failure_count = 0
    executor = ThreadPoolExecutor(worker_count)
    try:
        for run, future in zip(runs, [executor.submit(run.execute) for run in runs]):
            try:
                results[run.cell_name].append(future.result())
            except UserError as error:
                log_message(f"warning: {error}")
                failure_count += 1
    finally:
        executor.shutdown(cancel_futures=True)
    if failure_count:
        raise UserError(f"{failure_count} run(s) failed. Fix or remove them; the others are saved.")
    return results
