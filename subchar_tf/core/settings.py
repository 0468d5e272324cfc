"""Frozen, validated settings. Each is declared once; `cli` derives a flag from it."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, TypeVar

from subchar_tf.core.errors import UserError

T = TypeVar("T")


def setting(
    default: Any,
    help_text: str,
    *,
    choices: Sequence[str] = (),
    minimum: float = 0,
    maximum: float = math.inf,
    required: bool = False,
    is_path_list: bool = False,
) -> Any:
    """Declares a field of a `Settings` class. Numbers must lie from `minimum` to `maximum`."""
    constraints = {"choices": choices, "range": (minimum, maximum), "required": required}
    metadata = {"help": help_text, "is_path_list": is_path_list, **constraints}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of all settings groups. A field's name is also its flag and its key in saved files."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if isinstance(value := getattr(self, field.name), list):  # from JSON or absl
                object.__setattr__(self, field.name, value := tuple(value))
            validate_value(field, value)

    @classmethod
    def select_fields(cls, flags: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the entries of `flags` that belong to this group."""
        return {name: value for name, value in flags.items() if name in cls.__dataclass_fields__}

    @classmethod
    def from_flags(cls, flags: Mapping[str, Any]) -> Self:
        """Builds the group from `flags`, which may hold the flags of other groups too."""
        return cls(**cls.select_fields(flags))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def validate_unchanged(self, flags: Mapping[str, Any], artifact_path: str, hint: str) -> None:
        """Raises `UserError` if `flags` differs from these settings of `artifact_path`."""
        for name, value in self.select_fields(flags).items():
            if value != (saved_value := getattr(self, name)):
                conflict = f"--{name}={value} conflicts with --{name}={saved_value}"
                raise UserError(f"{conflict} in {artifact_path}. {hint}")


def validate_value(field: dataclasses.Field[Any], value: Any) -> None:
    """Raises `UserError` if `value` violates the constraints that `field` was declared with."""
    choices, (minimum, maximum) = field.metadata["choices"], field.metadata["range"]
    if field.metadata["required"] and value in (None, ""):
        raise UserError(f"--{field.name} is required: {field.metadata['help']}")
    if choices and value not in (None, *choices):
        raise UserError(f"--{field.name}={value}: use one of {', '.join(choices)}.")
    for item in value if isinstance(value, tuple) else [value]:
        if isinstance(item, int | float) and not (minimum <= item <= maximum and item < math.inf):
            upper_bound = f" and at most {maximum}" if maximum < math.inf else ""
            raise UserError(f"--{field.name}={item}: it must be at least {minimum}{upper_bound}.")


def validate_keys(saved: Mapping[str, Any], valid_keys: Collection[str], path: str) -> None:
    """Raises `UserError` if `saved`, which was read from `path`, has a key outside `valid_keys`."""
    if unknown_keys := saved.keys() - valid_keys:
        raise UserError(
            f"{path} has the unknown key {min(unknown_keys)!r}. "
            "Restore the file, or upgrade subchar-tf if a newer release wrote it."
        )


def parse_saved(record_type: Callable[..., T], saved: Mapping[str, Any], path: str) -> T:
    """Builds a dataclass or named tuple from JSON. An unknown or missing key raises `UserError`."""
    parameters = inspect.signature(record_type).parameters
    validate_keys(saved, parameters, path)
    for name, parameter in parameters.items():
        if name not in saved and parameter.default is parameter.empty:
            raise UserError(f"{path} lacks the key {name!r}. Restore the file from a backup.")
    return record_type(**saved)
