"""Settings of beam search and sampling."""

import dataclasses

from subchar_tf.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class DecodingSettings(Settings):
    """Decoding."""

    beam_size: int = setting(4, "Beam size; 1 is greedy search.", minimum=1, maximum=64)
    n_best: int = setting(
        0, "Hypotheses to return per row. An export defaults to the beam size.", maximum=64
    )
    length_penalty: float = setting(
        1.0,
        "Alpha of Wu et al. (2016). Higher values favour longer hypotheses. "
        "Training calibrates a job's default on the dev set.",
        maximum=10,
    )
    coverage_penalty: float = setting(
        0.0, "Beta of Wu et al. (2016). Higher values favour source coverage.", maximum=10
    )
    max_repeats: int = setting(
        4, "Maximum consecutive occurrences of a phrase; 0 means no limit.", maximum=1000
    )
    fold_variants: bool = setting(
        True, "Map out-of-vocabulary characters to in-vocabulary OpenCC variants: 們 to 们."
    )
    guess: str = setting(
        "off",
        "Predict a variant where OpenCC has none: from shared components and adjacent "
        "characters (components), or from adjacent characters only (neighbours). A prediction "
        "can be a different character.",
        choices=("components", "neighbours", "off"),
    )


@dataclasses.dataclass(frozen=True)
class SamplingSettings(Settings):
    """Sampling."""

    temperature: float = setting(0.0, "Sampling temperature; 0 uses beam search instead.")
    top_k: int = setting(0, "Sample from the k most probable pieces; 0 means all.")
    seed: int = setting(0, "Random seed for sampling.", maximum=2**31 - 1)
