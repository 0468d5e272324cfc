"""The flags of the export command."""

import dataclasses
from typing import Any

from subchar_tf.core.settings import Settings, setting
from subchar_tf.job.settings import PRECISIONS


def declare_checkpoint_setting() -> Any:
    return setting(
        "best",
        "Checkpoint to load: the best on the dev set, the latest, or the average of the last ones.",
        choices=("best", "latest", "average"),
    )


@dataclasses.dataclass(frozen=True)
class ExportSettings(Settings):
    """Export."""

    job_dir: str = setting("", "Directory of the job to export.", required=True)
    export_dir: str = setting("", "Parent directory of the versions. Default: <job_dir>/export.")
    checkpoint: str = declare_checkpoint_setting()
    precision: str = setting(
        "float32",
        "Compute dtype. bfloat16 is faster only on processors with bfloat16 instructions.",
        choices=tuple(PRECISIONS),
    )
