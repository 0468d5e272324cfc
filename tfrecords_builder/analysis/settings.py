"""The settings of corpus analysis and of sharing-rate sampling."""

import dataclasses

from subchar_tf.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class PoolSettings(Settings):
    """Pairs to use."""

    max_pairs: int = setting(1_000_000, "Maximum number of pairs, sampled at random.", minimum=1)


@dataclasses.dataclass(frozen=True)
class AnalysisSettings(Settings):
    """Analysis."""

    output_dir: str = setting("", "A directory for analysis.json and the plots.")
    json: bool = setting(False, "Print JSON instead of the table.")


@dataclasses.dataclass(frozen=True)
class SharingSampleSettings(Settings):
    """Sampling."""

    output_dir: str = setting("", "The directory to create for sample.<language>.", required=True)
    sharing_rate: float | None = setting(
        None, "The fraction of tokens that occur in both languages.", maximum=1, required=True
    )
    candidates: int = setting(8, "Candidates per sampled pair. More widen the range.", minimum=2)
    sample_pairs: int = setting(0, "Pairs to sample. 0: the corpus size divided by --candidates.")
    top_k: int = setting(0, "Pairs selected in each round. 0: 1/500 of the sample.")
    tolerance: float = setting(0.02, "Maximum deviation from --sharing_rate.", maximum=1)
    seed: int = setting(0, "Seed of the order of candidates.")
