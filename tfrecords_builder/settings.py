"""Settings for the corpus files and their cleaning, and the `DataConfig` of a build."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self, get_type_hints

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting
from subchar_tf.formats.settings import ReadingSettings
from tfrecords_builder.vocabulary.settings import VocabularySettings

OPTIONAL_RULES = (
    "garbled",
    "missing_value",
    "copy",
    "wrong_script",
    "length_ratio",
    "number_mismatch",
    "duplicate",
    "overlap",
)
SPLITS = ("train", "dev", "test")
SIDES = ("source", "target")


def _declare_paths(help_text: str) -> Any:
    return setting((), help_text, is_path_list=True)


@dataclasses.dataclass(frozen=True)
class CorpusFiles(Settings):
    """Corpus files: plain or compressed (.gz, .bz2, .xz). A path may be a glob."""

    train_source: tuple[str, ...] = _declare_paths("Source files, one per corpus, comma-separated.")
    train_target: tuple[str, ...] = _declare_paths("Target files, in the same order.")
    train_file: tuple[str, ...] = _declare_paths("Corpora with both sides in a file. See --format.")
    dev_source: str = setting("", "Source file of the dev set. Default: held-out training pairs.")
    dev_target: str = setting("", "Target file of the dev set.")
    dev_file: str = setting("", "The dev set, with both sides in a file.")
    test_source: str = setting("", "Source file of a test set, to exclude from training.")
    test_target: str = setting("", "Target file of the test set.")
    test_file: str = setting("", "The test set, with both sides in a file.")
    mono_source: tuple[str, ...] = _declare_paths("Monolingual source, for unmt or --distill_from.")
    mono_target: tuple[str, ...] = _declare_paths(
        "Monolingual target, for unmt or --reverse_model."
    )
    distill_from: str = setting(
        "", "A job or export whose translations of the source replace the training targets."
    )
    reverse_model: str = setting(
        "", "A job or export from target to source, to back-translate --mono_target with."
    )
    teacher_beam_size: int = setting(4, "Beam size of these two models.", minimum=1, maximum=64)

    TEACHER_FLAGS: ClassVar[tuple[str, str]] = ("distill_from", "reverse_model")

    def __post_init__(self) -> None:
        super().__post_init__()
        for split in SPLITS:
            sources, targets = (self._list_patterns(f"{split}_{side}") for side in SIDES)
            if len(sources) != len(targets):
                raise UserError(
                    f"--{split}_source and --{split}_target must have the same number of files. "
                    f"For a file with both sides, use --{split}_file."
                )
        if self.is_unsupervised():
            return
        if self.mono_source and not self.distill_from:
            raise UserError(
                "--mono_source needs --distill_from to translate it, or --mono_target "
                "without --reverse_model for --model=unmt."
            )
        if bool(self.mono_target) != bool(self.reverse_model):
            raise UserError(
                "Back-translation needs both --mono_target and --reverse_model, a model trained "
                "from target to source. --model=unmt takes --mono_source and --mono_target."
            )
        if (self.list_paths() or self.distill_from) and not self.list_corpora("train"):
            raise UserError(
                "These flags need a corpus: add --train_source and --train_target, or --train_file."
            )

    def _list_patterns(self, flag: str) -> tuple[str, ...]:
        value = getattr(self, flag)
        return tuple(filter(None, [value] if isinstance(value, str) else value))

    def list_corpora(self, split: str) -> list[tuple[str, ...]]:
        """Returns, per corpus of `split`, its two line-aligned patterns or its single pattern."""
        aligned = zip(*(self._list_patterns(f"{split}_{side}") for side in SIDES))
        return [*aligned, *zip(self._list_patterns(f"{split}_file"))]

    def list_monolingual(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self._list_patterns("mono_source"), self._list_patterns("mono_target")

    def is_unsupervised(self) -> bool:
        """Returns whether both sides have monolingual text and there is no teacher model."""
        return all(self.list_monolingual()) and not (self.distill_from or self.reverse_model)

    def list_paths(self) -> list[str]:
        flags = (flag for flag in self.to_dict() if flag.startswith((*SPLITS, "mono")))
        return [path for flag in flags for path in self._list_patterns(flag)]


@dataclasses.dataclass(frozen=True)
class CorpusSettings(Settings):
    """Languages and cleaning."""

    source_lang: str = setting("", "ja, zh or en. Default: from the file name, as in train.ja.")
    target_lang: str = setting("", "ja, zh or en. Default: from the file name.")
    max_length: int = setting(
        0, "Drop pairs with more pieces on a side. 0: 256, or 1024 without merges.", maximum=2048
    )
    max_length_deviations: float | None = setting(
        None, "Also drop sides this many standard deviations over the mean length. The thesis: 1."
    )
    max_ratio: float = setting(4.0, "Drop pairs with a side this many times the other.", minimum=1)
    max_dropped: float = setting(
        0.5, "Stop if more than this fraction is dropped, excluding duplicates.", maximum=1
    )
    keep: tuple[str, ...] = setting((), f"Rules to disable: {', '.join(OPTIONAL_RULES)}.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown_rules := set(self.keep) - set(OPTIONAL_RULES):
            raise UserError(f"--keep={min(unknown_rules)}: use any of {', '.join(OPTIONAL_RULES)}.")

    @property
    def languages(self) -> tuple[str, str]:
        return self.source_lang, self.target_lang


@dataclasses.dataclass(frozen=True)
class DataConfig:
    """All settings that determine the content of a data directory."""

    files: CorpusFiles
    reading: ReadingSettings
    corpus: CorpusSettings
    vocabulary: VocabularySettings

    def __post_init__(self) -> None:
        if self.vocabulary.char_map and "en" in self.corpus.languages:
            raise UserError("--char_map maps between ja and zh only. Remove it for English.")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Builds the config from flat `values`, ignoring the keys of other settings groups."""
        return cls(*(group.from_flags(values) for group in get_type_hints(cls).values()))

    def to_dict(self) -> dict[str, Any]:
        """Returns the flat mapping that the manifest stores as "settings"."""
        groups = dataclasses.asdict(self).values()
        values = {name: value for group in groups for name, value in group.items()}
        if values["chinese_script"] is None:  # an optional key of format version 1
            del values["chinese_script"]
        return values
