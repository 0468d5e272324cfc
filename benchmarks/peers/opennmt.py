"""The training configuration of OpenNMT-tf."""

import json
from pathlib import Path

from benchmarks.peers.environments import prepare_python
from benchmarks.processes import Command
from benchmarks.settings import BATCH_TOKENS, LOG_INTERVAL
from benchmarks.throughput import TrainerSpec

_NOAM_PARAMS = {"learning_rate": 0.7, "decay_params": {"model_dim": 256, "warmup_steps": 600}}
_GNMT_PARAMS = {"optimizer": "Adam", "learning_rate": 0.001, "label_smoothing": 0.1}


def build_opennmt_command(
    corpus: Path, job_dir: Path, model: str, steps: int, *arguments: str, use_onednn: bool
) -> Command:
    """Writes the configuration to `job_dir`. `model` names the subchar-tf model to match."""
    file_names = {"train_features_file": "source", "train_labels_file": "target"}
    file_names |= dict.fromkeys(["source_vocabulary", "target_vocabulary"], "vocabulary")
    config = {
        "model_dir": str(job_dir),
        "data": {key: str(corpus / name) for key, name in file_names.items()},
        "params": (_GNMT_PARAMS if model == "gnmt" else _NOAM_PARAMS) | {"beam_width": 1},
        "train": {
            "batch_type": "tokens",
            "batch_size": BATCH_TOKENS,
            "effective_batch_size": None,
            "length_bucket_width": 4,
            "max_step": steps,
            "save_summary_steps": LOG_INTERVAL,
            "save_checkpoints_steps": 200,
            "keep_checkpoint_max": 2,
            "average_last_checkpoints": 0,
        },
    }
    job_dir.mkdir(exist_ok=True)
    (job_dir / "config.yml").write_text(json.dumps(config))
    model_path = Path(__file__).with_name("opennmt_models.py")
    flags = [f"--model={model_path}", f"--config={job_dir}/config.yml", "--auto_config"]
    return Command(
        [prepare_python("opennmt-tf"), "-m", "opennmt.bin.main", *flags, *arguments],
        {"BENCHMARK_MODEL": model, "TF_ENABLE_ONEDNN_OPTS": str(int(use_onednn))},
    )


def build_opennmt_trainers(corpus: Path, root: Path, model: str, steps: int) -> list[TrainerSpec]:
    """Returns trainers without and with oneDNN, whose job directories are under `root`."""
    return [
        TrainerSpec(
            "OpenNMT-tf",
            build_opennmt_command(corpus, root / name, model, steps, "train", use_onednn=enabled),
            r"steps/s = (?P<steps>[\d.]+).* (?P<tokens>\d+) target\)",
            r"Number of model parameters: (\d+)",
            "float32",  # its mixed precision is float16, for GPUs only
            f"oneDNN {name}",
        )
        for name, enabled in (("off", False), ("on", True))
    ]
