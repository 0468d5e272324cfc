"""Settings of character decomposition."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting

DECOMPOSED_LEVELS = ("ideo", "ideo_finest", "stroke")
LEVELS = ("word", "char", *DECOMPOSED_LEVELS)


@dataclasses.dataclass(frozen=True)
class DecompositionSettings(Settings):
    """Decomposition."""

    level: str = setting("ideo_finest", "Granularity of the text representation.", choices=LEVELS)
    idcs: bool = setting(True, "Keep ideographic description characters (⿰, ⿱, ...).")
    kana: bool = setting(False, "At --level=stroke, also decompose kana.")
    ids_table: str = setting("", "A cjkvi-ids, CHISE or BabelStone table to use first.")

    # The settings that apply to some levels only.
    APPLICABLE_LEVELS: ClassVar[Mapping[str, Collection[str]]] = {
        "idcs": DECOMPOSED_LEVELS,
        "kana": ("stroke",),
        "ids_table": DECOMPOSED_LEVELS,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, levels in self.APPLICABLE_LEVELS.items():
            value = getattr(self, name)
            if value != getattr(type(self), name) and not set(levels) & set(self.levels):
                flag = {True: f"--{name}", False: f"--no{name}"}.get(value, f"--{name}={value}")
                raise UserError(f"{flag} needs --level={' or '.join(levels)}.")

    @property
    def levels(self) -> tuple[str, ...]:
        return (self.level,)

    @classmethod
    def for_level(cls, level: str, values: Mapping[str, Any]) -> Self:
        """Builds the settings of `level` from the entries of `values` that apply to it."""
        names = (name for name in values if level in cls.APPLICABLE_LEVELS.get(name, LEVELS))
        return cls.from_flags({name: values[name] for name in names} | {"level": level})
