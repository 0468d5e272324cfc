"""The translation backends, each with the thread and library configurations to try."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers import token_files
from benchmarks.peers.environments import prepare_python
from benchmarks.peers.weights import write_weights
from benchmarks.processes import CORE_COUNT, Command
from benchmarks.workspace import Workspace, read_best_state
from subchar_tf.inference.generator import LENGTH_SLACK
from subchar_tf.job.export_layout import read_metadata
from subchar_tf.job.loading import load_model_config

BEAM_SIZE = 4
_TF_VARIABLES = ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "TF_ENABLE_ONEDNN_OPTS")
_NO_POOL = -1  # as the inter-op thread count: run ops in the calling thread


class WorkerConfig(NamedTuple):
    name: str
    command: Command
    client_count: int  # concurrent batches
    model_options: dict[int, dict[str, Any]]  # arguments of the worker's `load_model`, by beam size


class Backend(NamedTuple):
    name: str
    precision: str
    configs: list[WorkerConfig]
    # Conversions to and from the worker's format, which are not timed:
    encode: Callable[[list[str]], list[str]] = list
    decode: Callable[[list[str]], list[str]] = list


def _build_saved_model_configs(
    python: str | Path, paths: dict[int, str], ops_module: str, choices: Sequence[tuple[int, ...]]
) -> list[WorkerConfig]:
    """`paths` is keyed by beam size. Each of `choices` sets the first few `_TF_VARIABLES`."""
    options = {size: {"path": path, "ops_module": ops_module} for size, path in paths.items()}
    configs = []
    for choice in dict.fromkeys(choices):
        environment = dict(zip(_TF_VARIABLES, map(str, choice)))
        name = " ".join(map("=".join, environment.items()))
        command = Command([python, "-m", "benchmarks.workers.saved_model"], environment)
        configs.append(WorkerConfig(name, command, CORE_COUNT, options))
    return configs


def _prepare_subchar(workspace: Workspace, job_dir: str) -> Backend:
    paths = {size: workspace.prepare_export(job_dir, size) for size in (1, BEAM_SIZE)}
    choices = [(1, _NO_POOL), (1, CORE_COUNT), (CORE_COUNT, CORE_COUNT)]
    configs = _build_saved_model_configs(sys.executable, paths, "tensorflow_text", choices)
    name = f"SavedModel `{load_model_config(job_dir).settings.size}`"
    return Backend(name, read_metadata(paths[1])["precision"], configs)


def _convert_model(workspace: Workspace, peer: str, converter: str, *arguments: str) -> Path:
    """Returns the directory of a model for `peer` that has the weights of `--job_dir`."""
    job_dir = workspace.settings.job_dir
    key = read_best_state(job_dir)
    weights = workspace.build_cached("weights", key, functools.partial(write_weights, job_dir))

    def run_converter(output_directory: Path) -> None:
        module = f"benchmarks.peers.{converter}"
        Command([prepare_python(peer), "-m", module, weights, output_directory, *arguments]).run()

    return workspace.build_cached(peer, key, run_converter)


def _build_peer(job_dir: str, name: str, precision: str, configs: list[WorkerConfig]) -> Backend:
    vocabulary = load_model_config(job_dir).vocabularies.target
    encode = functools.partial(token_files.encode_lines, vocabulary, append_eos=True)
    decode = functools.partial(token_files.decode_lines, vocabulary)
    return Backend(name, precision, configs, encode, decode)


def _prepare_ctranslate2(workspace: Workspace, precision: str) -> Backend:
    job_dir = workspace.settings.job_dir
    common_options = {
        "model_path": str(_convert_model(workspace, "ctranslate2", "to_ctranslate2")),
        "compute_type": precision,
        "length_ratio": load_model_config(job_dir).language_pair.length_ratio,
        "length_offset": LENGTH_SLACK,
    }
    arguments = (prepare_python("ctranslate2"), "-m", "benchmarks.workers.ctranslate2_model")
    command = Command(arguments, {"CT2_PACKED_GEMM": "1"})  # takes effect only with MKL
    configs = []
    for thread_count, batch_size in dict.fromkeys([(1, 32), (1, 16), (1, 8), (CORE_COUNT, 32)]):
        name = f"{thread_count} thread(s) per batch, max_batch_size {batch_size}"
        client_count = CORE_COUNT // thread_count
        options = common_options | {"max_batch_size": batch_size}
        options |= {"intra_threads": thread_count, "inter_threads": client_count}
        model_options = {size: options | {"beam_size": size} for size in (1, BEAM_SIZE)}
        configs.append(WorkerConfig(name, command, client_count, model_options))
    return _build_peer(job_dir, "CTranslate2", precision, configs)


def _prepare_opennmt(workspace: Workspace) -> Backend:
    directory = _convert_model(workspace, "opennmt-tf", "to_opennmt", "1", str(BEAM_SIZE))
    paths = {size: f"{directory}/{size}" for size in (1, BEAM_SIZE)}
    choices = [(1, _NO_POOL, 0), (1, _NO_POOL, 1), (CORE_COUNT, CORE_COUNT, 1)]
    configs = _build_saved_model_configs(prepare_python("opennmt-tf"), paths, "tensorflow", choices)
    return _build_peer(workspace.settings.job_dir, "OpenNMT-tf SavedModel", "float32", configs)


def prepare_backends(workspace: Workspace) -> dict[str, Backend]:
    """Exports or converts the models of `--translators`, and returns their backends."""
    settings = workspace.settings
    backends: dict[str, Backend] = {}
    if "ours" in settings.translators:
        jobs = {"small": settings.job_dir, "fast": settings.fast_job_dir}
        backends |= {size: _prepare_subchar(workspace, job) for size, job in jobs.items() if job}
    if "ctranslate2" in settings.translators:
        backends |= {name: _prepare_ctranslate2(workspace, name) for name in ("float32", "int8")}
    if "opennmt" in settings.translators:
        backends["opennmt"] = _prepare_opennmt(workspace)
    return backends
