"""The trainer's flags."""

import dataclasses

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting

PRECISIONS = ("float32", "bfloat16", "float16")


@dataclasses.dataclass(frozen=True)
class JobSettings(Settings):
    """Job."""

    job_dir: str = setting("", "The output directory. Default: runs/<model>-<languages>.")
    data_dir: str = setting("", "Records to use, or where to build them. Default: <job_dir>/data.")
    init_from: str = setting("", "A job or export whose weights and vocabulary to start from.")
    export: bool = setting(True, "Export the best checkpoint when training ends.")


@dataclasses.dataclass(frozen=True)
class TrainingLimits(Settings):
    """Length of training. The first limit reached ends it; with none, the recipe sets one."""

    train_steps: int = setting(0, "Maximum number of updates.")
    train_passes: float = setting(0.0, "Maximum number of epochs.")
    max_minutes: float = setting(0.0, "Maximum minutes of training and validation, over restarts.")


@dataclasses.dataclass(frozen=True)
class TrainingSettings(Settings):
    """Training. The recipe of the model and size replaces these defaults."""

    batch_tokens: int = setting(0, "Pieces in a replica's batch, on its longer side, with padding.")
    accumulate: int = setting(1, "Batches per replica in one update.", minimum=1, maximum=256)
    optimizer: str = setting(
        "adam", "muon orthogonalizes the updates of matrices.", choices=("adam", "muon")
    )
    copying_start: bool = setting(True, "Initialize a Transformer to copy its source.")
    learning_rate: float = setting(
        0.0, "The peak learning rate; with --init_from, a tenth of the recipe's.", maximum=1
    )
    adam_beta1: float = setting(0.9, "The decay of Adam's first moment.", maximum=0.999)
    warmup_steps: int = setting(0, "Updates until the peak learning rate.")
    schedule: str = setting(
        "linear",
        "Learning rate decay after warm-up: to 0 at the end, as 1/sqrt(step), or none.",
        choices=("linear", "noam", "constant"),
    )
    dropout: float = setting(0.1, "Dropout rate.", maximum=0.9)
    subword_dropout: float = setting(0.0, "Probability of splitting a piece, per epoch.", maximum=1)
    spell_out: float = setting(0.0, "Probability of decomposing a source character.", maximum=1)
    label_smoothing: float = setting(0.1, "Label smoothing.", maximum=0.9)
    clip_norm: float = setting(1.0, "Clip the gradient to this global norm; 0 does not clip.")
    average_decay: float = setting(
        0.0, "Above 0, --checkpoint=average is a moving average with this decay.", maximum=0.99999
    )
    corpus_weights: tuple[float, ...] = setting(
        (), "Sampling weight of each corpus, as in 3,1. Default: its pair count."
    )
    seed: int = setting(0, "Seed of the weights, the data order and dropout.", maximum=2**31 - 1)


@dataclasses.dataclass(frozen=True)
class UnsupervisedSettings(Settings):
    """Unsupervised training, with --model=unmt. --size=base replaces some defaults."""

    fasttext_epochs: int = setting(1, "Epochs of fastText; 0 keeps random embeddings.", maximum=100)
    denoise_until: float = setting(0.3, "Fraction of training over which denoising decays to 0.")
    word_by_word_until: float = setting(
        0.6, "Fraction of training after which all back-translations come from the model."
    )
    noise_shuffle: float = setting(2.0, "Bound on a character's or word's shift.", maximum=100)
    noise_drop: float = setting(0.1, "Probability of dropping a character or word.", maximum=0.9)
    noise_blank: float = setting(0.1, "Probability of masking a character or word.", maximum=0.9)


@dataclasses.dataclass(frozen=True)
class MonitoringSettings(Settings):
    """Validation, checkpoints and TensorBoard."""

    validate_every: int = setting(500, "Updates between validations; 2000 at base.", minimum=1)
    patience: int = setting(10, "Stop after this many validations without gain; 0 never stops.")
    save_every: int = setting(0, "Updates between checkpoints, besides one at each validation.")
    keep_checkpoints: int = setting(5, "Latest checkpoints to keep, besides the best.", minimum=1)
    log_every: int = setting(50, "Updates between summaries.", minimum=1)
    profile_steps: tuple[float, ...] = setting((), "First and last update to profile, as in 20,25.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (steps := self.profile_steps) and (
            len(steps) != 2 or any(step % 1 for step in steps) or not 1 <= steps[0] <= steps[1]
        ):
            raise UserError("--profile_steps needs the first and the last update, as in 20,25.")

    @property
    def profiled_steps(self) -> range:
        first, last = self.profile_steps or (1, 0)
        return range(int(first), int(last) + 1)


@dataclasses.dataclass(frozen=True)
class HardwareSettings(Settings):
    """Hardware."""

    strategy: str = setting(
        "auto",
        "auto is multi_worker where TF_CONFIG names several workers, mirrored on several GPUs.",
        choices=("auto", "one_device", "mirrored", "multi_worker"),
    )
    precision: str = setting(
        "auto",
        "auto computes in 16 bits where the hardware gains from it. Weights stay float32.",
        choices=("auto", *PRECISIONS),
    )
    xla: bool | None = setting(
        None, "Compile the update, and pack a Transformer's batches. Default: on GPUs."
    )
    cpu_replicas: int = setting(
        1, "Logical devices to split the CPU into, to test mirrored.", minimum=1, maximum=64
    )


JOB_GROUPS = (
    JobSettings,
    TrainingLimits,
    TrainingSettings,
    UnsupervisedSettings,
    MonitoringSettings,
)
"""The groups that a job saves, besides those of its data and its model."""
