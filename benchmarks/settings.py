"""The benchmark's settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting
from subchar_tf.models.catalog import SIZES

DEFAULT_PARTS = ("training", "gnmt", "translation", "interfaces", "levels", "building", "startup")
GPU_PARTS = ("gpu_training", "gpu_time_to_bleu")
EXTRA_PARTS = ("preparation", "peer_bleu", "time_to_bleu", *GPU_PARTS)
TRANSLATORS = ("ours", "ctranslate2", "opennmt")
LOG_INTERVAL = 10  # steps between two throughput reports of a trainer
BATCH_TOKENS, DROPOUT_RATE = 2048, 0.1  # of all trainers
_GPU_DEFAULTS = {
    "trainers": ("ours", "eole"),
    "sizes": ("small", "base"),
    "peer_compile": ("off", "on"),
    "peer_precisions": ("bfloat16",),
    "peer_batch_tokens": (16384, 32768, 65536),
}
_LIST_CHOICES = {
    "parts": DEFAULT_PARTS + EXTRA_PARTS,
    "translators": TRANSLATORS,
    "trainers": ("ours", "eole"),
    "sizes": SIZES,
    "peer_compile": ("off", "on"),
    "peer_precisions": ("bfloat16", "float16", "float32"),
}


@dataclasses.dataclass(frozen=True)
class BenchmarkSettings(Settings):
    """Benchmark."""

    parts: tuple[str, ...] = setting(
        (), f"What to measure. Default: {','.join(DEFAULT_PARTS)}. Also: {','.join(EXTRA_PARTS)}."
    )
    work_dir: str = setting("runs/benchmark", "Caches records, exports and the peers' models.")
    steps: int = setting(
        30, f"Steps to time per trainer, after {LOG_INTERVAL} of warm-up.", minimum=LOG_INTERVAL
    )

    job_dir: str = setting("", "A trained `small` Transformer, for the parts that translate.")
    fast_job_dir: str = setting("", "A trained `fast` job, to translate with as well.")
    export_flags: tuple[str, ...] = setting((), "Extra flags for `export`, comma-separated.")
    sentences: int = setting(512, "Dev sentences to translate; 1/4 at batch size 1.", minimum=4)
    translators: tuple[str, ...] = setting(
        (), f"The backends of the part `translation`. Default: {','.join(TRANSLATORS)}."
    )
    cpu_time: bool = setting(False, "In `translation`, measure CPU time: for one shared core.")

    peer_steps: int = setting(4000, "The peer's steps that set the target BLEU.", minimum=1)
    target_bleu: float = setting(0.0, "The target BLEU; skips training the peer.", maximum=100)
    our_steps: int = setting(3000, "subchar-tf steps to reach the target BLEU.", minimum=1)
    timed_job_dir: str = setting("", "Read this job's checkpoints instead of training subchar-tf.")

    eole_python: str = setting("", "An interpreter that has eole; skips its installation.")
    trainers: tuple[str, ...] = setting((), "The trainers of the GPU parts. Default: ours,eole.")
    # `gpu_training` times every combination of these; `gpu_time_to_bleu` uses their first values.
    sizes: tuple[str, ...] = setting((), "Model sizes of the GPU parts. Default: small,base.")
    peer_compile: tuple[str, ...] = setting((), "eole's `torch_compile` on a GPU. Default: off,on.")
    peer_precisions: tuple[str, ...] = setting(
        (), "eole's precisions on a GPU: bfloat16 (the default), float16 (autocast) or float32."
    )
    peer_batch_tokens: tuple[float, ...] = setting(
        (), "eole's batch sizes on a GPU, with padding. Default: 16384,32768,65536.", minimum=1
    )
    trainer_timeout: int = setting(600, "Seconds per configuration of `gpu_training`.", minimum=1)
    cpu_trial: bool = setting(False, "Run the GPU parts on the CPU, to test the setup.")

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        defaults = {"parts": DEFAULT_PARTS, "translators": TRANSLATORS}
        gpu_lists = {name: flags.get(name) or values for name, values in _GPU_DEFAULTS.items()}
        return super().from_flags({**defaults, **flags, **gpu_lists})

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in _LIST_CHOICES.items():
            if unknown := set(getattr(self, name)) - set(choices):
                raise UserError(f"--{name}={min(unknown)}: use any of {', '.join(choices)}.")
        if not self.job_dir and (parts := {"translation", "interfaces", "startup"} & {*self.parts}):
            raise UserError(f"The part {min(parts)} needs a trained --job_dir. Or change --parts.")
