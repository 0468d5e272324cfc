"""Settings for vocabulary training."""

import dataclasses
import os
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import setting
from subchar_tf.decomposition.settings import DECOMPOSED_LEVELS, LEVELS, DecompositionSettings

_MERGE_FLAGS = ("merges", "algorithm", "merge_scope")
_DEFAULT_SIZES = {"word": 32_000, "char": 8000, "ideo": 6000}


@dataclasses.dataclass(frozen=True)
class VocabularySettings(DecompositionSettings):
    """Vocabulary."""

    level: str = setting(
        DecompositionSettings.level,
        "Granularity: words, characters, or a decomposition level of Han characters. "
        "--model=transformer makes char the default.",
        choices=LEVELS,
    )
    target_level: str | None = setting(None, "Target-side level. Default: --level.", choices=LEVELS)
    vocab_size: int = setting(
        0,
        "Maximum number of pieces. 0: 32000 at word, 16000 with a wider --merge_scope, "
        "8000 at char, 6000 at ideo, else 4000.",
        maximum=250_000,
    )
    joint_vocab: bool = setting(True, "One vocabulary, and one embedding table, for both sides.")
    merges: bool = setting(True, "Learn multi-symbol pieces. Otherwise each symbol is a piece.")
    algorithm: str = setting(
        "bpe",
        "The subword algorithm. --model=transformer_mpe makes unigram the default.",
        choices=("bpe", "unigram"),
    )
    merge_scope: str = setting(
        "character",
        "The unit that bounds a piece: one Han or kana character, a word, or a run of such "
        "characters. Latin words are always split into subwords.",
        choices=("character", "word", "phrase"),
    )
    char_map: bool = setting(False, "Map source Han characters to target forms (ja and zh only).")

    APPLICABLE_LEVELS: ClassVar[Mapping[str, Collection[str]]] = {
        **DecompositionSettings.APPLICABLE_LEVELS,
        **dict.fromkeys(_MERGE_FLAGS, ("char", *DECOMPOSED_LEVELS)),
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _MERGE_FLAGS[1:]:
            if not self.merges and (value := getattr(self, name)) != getattr(type(self), name):
                raise UserError(f"--{name}={value} contradicts --nomerges. Remove one of them.")

    @property
    def levels(self) -> tuple[str, str]:
        """The source level and the target level."""
        return self.level, self.target_level or self.level

    @property
    def is_same_for_both_sides(self) -> bool:
        return self.joint_vocab and not self.char_map and len(set(self.levels)) == 1

    def resolve_vocab_size(self) -> int:
        sizes = [_DEFAULT_SIZES.get(level, 4000) for level in self.levels]
        return self.vocab_size or max(*sizes, 0 if self.merge_scope == "character" else 16_000)

    def to_portable_dict(self) -> dict[str, Any]:
        """Returns the settings as a vocabulary stores them: resolved, and without local paths."""
        return self.to_dict() | {
            "target_level": self.target_level if len(set(self.levels)) > 1 else None,
            "vocab_size": self.resolve_vocab_size(),
            "ids_table": os.path.basename(self.ids_table),
        }


UNSUPERVISED_VOCABULARY = VocabularySettings(merge_scope="word", vocab_size=8000)
