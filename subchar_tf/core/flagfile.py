"""Reads and writes the files of `--flagfile`."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from subchar_tf.core.errors import UserError

_QUOTED_VALUE = re.compile(r"""(^|(^|\s)--?\w+=)["']""")
_COMMENT = re.compile(r"^(#|//).*|\s+#(?!\d).*")  # `runs/try #2` is a path
_FLAG_SEPARATOR = re.compile(r"\s+(?=--\w)")


def _split_line(line: str) -> list[str]:
    """Returns the arguments in `line`. An unquoted value keeps its spaces and backslashes."""
    line = line.strip()
    uncommented_line = _COMMENT.sub("", line).removesuffix("\\").rstrip()
    if _QUOTED_VALUE.search(uncommented_line):
        return shlex.split(line.removesuffix("\\"), comments=True)
    return _FLAG_SEPARATOR.split(uncommented_line) if uncommented_line else []


def format_line(argument: str) -> str:
    """Returns the line for `argument`, a `--name=value`, with quotes if the value needs them."""
    name, _, value = argument.partition("=")
    is_literal = not _QUOTED_VALUE.search(argument) and _split_line(argument) == [argument]
    return f"{name}={value if is_literal else shlex.quote(value)}\n"


def _read_arguments(path: Path) -> Iterator[str]:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))  # UTF-8, or UTF-16 from PowerShell
    except OSError as error:
        raise UserError(f"Cannot read --flagfile={path}: {error.strerror}.") from None
    except UnicodeError:
        raise UserError(f"--flagfile={path} is not UTF-8. Convert it.") from None
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            yield from _split_line(line)
        except ValueError:
            raise UserError(f"{path}, line {line_number}: a quote is not closed.") from None


def expand_flagfiles(arguments: Iterable[str], open_paths: tuple[Path, ...] = ()) -> Iterator[str]:
    """Replaces each `--flagfile` in `arguments` by its flags. `open_paths` are being expanded."""
    for argument in (arguments := iter(arguments)):
        name, separator, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            yield argument
        elif value := value if separator else next(arguments, ""):
            if (path := Path(os.path.expanduser(value))) in open_paths:
                raise UserError(f"{path} includes itself. Remove that --flagfile from it.")
            yield from expand_flagfiles(_read_arguments(path), (*open_paths, path))
        elif not separator:
            raise UserError("--flagfile needs a path: --flagfile=FILE.")
