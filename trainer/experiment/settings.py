"""The settings of an experiment."""

import dataclasses

from subchar_tf.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ExperimentSettings(Settings):
    """Experiment."""

    grid: str = setting("", "The TOML file that lists the runs.", required=True)
    corpus: str = setting(
        "", "A directory of files such as train.ja, dev.ja.gz, test.zh and mono.zh.", required=True
    )
    experiment_dir: str = setting("", "The directory for jobs and results.", required=True)
    split: str = setting("dev", "The split to score. Tune on dev.", choices=("dev", "test"))
    withhold: int = setting(
        0, "Exclude this many mid-frequency source characters from training, and score their pairs."
    )
    parallel: int = setting(1, "Concurrent runs; above 1, one thread each.", minimum=1, maximum=256)
