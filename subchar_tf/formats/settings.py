"""Settings for decoding and parsing input files."""

import dataclasses
import io
from collections.abc import Mapping
from typing import Any

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting

FORMATS = ("tsv", "csv", "json", "jsonl", "tmx", "aspec")


@dataclasses.dataclass(frozen=True)
class TextEncoding(Settings):
    """Reading."""

    encoding: tuple[str, ...] = setting(
        (), "Input encoding, such as utf-16, or one per side: cp932,gb18030. Default: UTF-8."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.encoding) > 2:
            raise UserError("--encoding takes one value, or two: the source's and the target's.")
        for encoding in self.encoding:
            try:
                io.TextIOWrapper(io.BytesIO(), encoding)
            except LookupError:
                hint = "Try utf-16, gb18030, big5 or cp932."
                raise UserError(f"--encoding={encoding} is not a text encoding. {hint}") from None

    def get_encodings(self) -> tuple[str, str]:
        """Returns the source encoding and the target encoding."""
        encodings = self.encoding or ("utf-8",)
        return encodings[0], encodings[-1]


@dataclasses.dataclass(frozen=True)
class ReadingSettings(TextEncoding):
    """Reading."""

    format: str | None = setting(
        None, "Format of files with both sides. Default: from the extension.", choices=FORMATS
    )
    columns: tuple[str, ...] = setting((), "Source and target fields: names or 1-based indices.")
    quotes: bool | None = setting(None, "Whether TSV cells use CSV quoting. Default: detected.")
    chinese_script: str | None = setting(
        None,
        "Which Chinese column or TMX variant to read. Default: from a language such as zh-TW.",
        choices=("Hans", "Hant"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns and not (
            len(self.columns) == len(set(self.columns) - {"", "0"}) == 2
            and self.columns[0].isdecimal() == self.columns[1].isdecimal()
        ):
            raise UserError("--columns takes two names, or two 1-based indices: --columns=2,3.")

    def validate_unchanged(self, flags: Mapping[str, Any], artifact_path: str, hint: str) -> None:
        if self.chinese_script is None:  # data that was saved as `zh` matches either script
            flags = {**flags, "chinese_script": None}
        super().validate_unchanged(flags, artifact_path, hint)
