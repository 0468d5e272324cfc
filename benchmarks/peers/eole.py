"""The configurations and commands of eole."""

import functools
import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.environments import prepare_python
from benchmarks.peers.token_files import prepare_peer_corpus, write_lines
from benchmarks.processes import CORE_COUNT, Command
from benchmarks.settings import BATCH_TOKENS, DROPOUT_RATE, LOG_INTERVAL, BenchmarkSettings
from benchmarks.throughput import TrainerSpec
from benchmarks.workspace import Workspace
from subchar_tf.models.catalog import CATALOG

_DTYPES = {"float32": "fp32", "bfloat16": "bf16", "float16": "fp16"}
_SHARDED_WORKER_COUNT, _REPLICATED_WORKER_COUNT = 6, 12  # of the data loader, on a GPU
_MAX_BUCKET_SIZE = 262_144  # eole's default
# eole's entry point, with two fixes for 0.6.4. With `torch_compile` it saves the compiled wrapper,
# whose weight names have a prefix, instead of the model. And it copies one random state to all data
# loader workers, which then yield their batches in the same order of length.
_MAIN_CODE = """
from eole.bin.main import main
from eole.models.model_saver import TrainingModelSaver as Saver
from eole.utils.misc import RandomShuffler
RandomShuffler.__reduce__ = lambda _: (RandomShuffler, ())
Saver._maybe_lora = lambda _, model: getattr(model, "_orig_mod", model).state_dict()
main()
"""


class GpuConfig(NamedTuple):
    size: str
    precision: str
    torch_compile: str  # "on" or "off"
    batch_tokens: int

    def __str__(self) -> str:
        return f"eole, `torch_compile` {self.torch_compile}, batch {self.batch_tokens:,}"


def build_eole_command(
    settings: BenchmarkSettings, action: str, config: dict[str, Any], path: Path
) -> Command:
    """Writes `config` to `path`, and returns the command of `action`: "train" or "predict"."""
    path.write_text(json.dumps(config))
    python = settings.eole_python or prepare_python("eole")
    return Command([python, "-c", _MAIN_CODE, action, "-config", path])


def _build_training_config(
    corpus: Path, model_path: Path, size: str, precision: str, steps: int
) -> dict[str, Any]:
    dimensions = CATALOG["transformer"].dimensions[size]
    return {
        "data": {"corpus": {"path_src": f"{corpus}/source", "path_tgt": f"{corpus}/target"}},
        "src_vocab": f"{corpus}/vocabulary",
        "share_vocab": True,
        "report_every": LOG_INTERVAL,
        "model": {
            "architecture": "transformer",
            "layers": dimensions.encoder_layers,
            "hidden_size": dimensions.width,
            "heads": dimensions.heads,
            "transformer_ff": dimensions.inner_width,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {
                "word_vec_size": dimensions.width,
                "position_encoding_type": "SinusoidalInterleaved",
            },
        },
        "training": {
            "model_path": str(model_path),
            "compute_dtype": _DTYPES[precision],
            "train_steps": steps,
            "batch_type": "tokens",
            "normalization": "tokens",
            "batch_size": BATCH_TOKENS,
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 0.0005,
            "param_init_method": "xavier_uniform",
            "label_smoothing": 0.1,
            # subchar-tf has no attention dropout, and PyTorch's fused attention supports none.
            "dropout": [DROPOUT_RATE],
            "attention_dropout": [0.0],
            "log_attention_entropy": False,
            "bucket_size": 32768,
        },
    }


def build_eole_trainer(
    settings: BenchmarkSettings, corpus: Path, directory: Path, precision: str, steps: int
) -> TrainerSpec:
    """Returns the trainer of the CPU part `training`."""
    model_path = directory / f"eole-{precision}"
    config = _build_training_config(corpus, model_path, "small", precision, steps)
    command = build_eole_command(settings, "train", config, model_path.with_suffix(".yml"))
    command = command._replace(environment={"OMP_NUM_THREADS": str(CORE_COUNT)})
    patterns = r"/ *(?P<tokens>\d+) tok/s", r"number of parameters: (\d+)"
    return TrainerSpec("eole", command, *patterns, precision, "fused attention")


def get_device_options(settings: BenchmarkSettings) -> dict[str, Any]:
    return {"world_size": 1, "gpu_ranks": [] if settings.cpu_trial else [0]}


def _replicate_corpus(corpus: Path, worker_count: int, directory: Path) -> None:
    """Writes a corpus of which each worker reads all pairs: they take turns by blocks of lines."""
    for name in ("source", "target"):
        lines = (corpus / name).read_text().splitlines()
        starts = range(0, len(lines) - worker_count + 1, worker_count)
        blocks = (lines[start : start + worker_count] * worker_count for start in starts)
        write_lines(directory / name, (line for block in blocks for line in block))
    (directory / "vocabulary").write_text((corpus / "vocabulary").read_text())


def build_gpu_command(
    workspace: Workspace,
    gpu_config: GpuConfig,
    directory: Path,
    steps: int,
    log_interval: int,
    recipe: dict[str, Any] | None = None,
) -> Command:
    """Returns a training command that writes to `directory`. `recipe` holds training options.

    Without a `recipe` only speed matters: gradients are not clipped, and each worker sorts the
    whole corpus instead of its shard, which minimizes padding but interleaves epochs.
    """
    settings, corpus = workspace.settings, prepare_peer_corpus(workspace)
    worker_count = min(_SHARDED_WORKER_COUNT if recipe else _REPLICATED_WORKER_COUNT, CORE_COUNT)
    pair_count = workspace.prepare_dataset().pair_count
    if recipe:
        pair_count = math.ceil(pair_count / worker_count)
    else:
        replicate = functools.partial(_replicate_corpus, corpus, worker_count)
        corpus = workspace.build_cached("replicated-tokens", [corpus.name, worker_count], replicate)
    size, precision, torch_compile, batch_tokens = gpu_config
    config = _build_training_config(corpus, directory / "model", size, precision, steps)
    config["report_every"] = log_interval
    config["training"] |= get_device_options(settings) | {
        "torch_compile": torch_compile == "on",
        # On a GPU, eole's autocast is always float16. Without it, eole computes in `precision`
        # and uses the fused Adam of optimi, with Kahan summation.
        "use_amp": precision != "bfloat16",
        "batch_size": batch_tokens,
        "batch_size_multiple": 8,
        "num_workers": worker_count,
        "bucket_size": min(pair_count, _MAX_BUCKET_SIZE),
        "prefetch_factor": 20,
        "max_grad_norm": 0,
        **(recipe or {}),
    }
    command = build_eole_command(settings, "train", config, directory / "train.yml")
    return command._replace(environment=workspace.device_environment)
