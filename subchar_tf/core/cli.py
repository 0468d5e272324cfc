"""The boundary of every command: parses absl flags and reports errors without a traceback."""

import dataclasses
import gc
import glob
import os
import re
import signal
import sys
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from absl import flags

from subchar_tf.core import flagfile
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, validate_value

Flags = dict[str, Any]
"""The flags that the user passed explicitly, by name. Only commands and their config read it."""


class _FloatListParser(flags.ListParser):
    def parse(self, argument: Any) -> list[Any]:
        return [float(item) for item in super().parse(argument)]


class _PathListParser(flags.ListParser):
    """Splits at commas, except inside CSV quotes or inside a local path or glob that exists."""

    def parse(self, argument: Any) -> list[str]:
        if not argument or re.search(r'(^|,)"', argument):
            return super().parse(argument)
        fields, paths = argument.split(","), []
        while fields:
            for field_count in range(len(fields), 0, -1):
                path = ",".join(fields[:field_count])
                if os.path.exists(path) or any(glob.iglob(path := path.strip())):
                    break
            paths.append(path)
            del fields[:field_count]
        return paths


_PARSERS = {
    str: flags.ArgumentParser,
    int: flags.IntegerParser,
    float: flags.FloatParser,
    tuple[str, ...]: flags.ListParser,
    tuple[float, ...]: _FloatListParser,
}


def _define_flags(group: type[Settings], registry: flags.FlagValues) -> None:
    section = (group.__doc__ or "").splitlines()[0].rstrip(".")
    for field in dataclasses.fields(group):
        value_type: Any = field.type
        if type(None) in typing.get_args(value_type):
            value_type = typing.get_args(value_type)[0]
        help_text, choices = field.metadata["help"], field.metadata["choices"]
        help_text = f"<{'|'.join(choices)}>: {help_text}" if choices else help_text
        default: Any = None if field.default in ((), "") else field.default
        if value_type is bool:
            flags.DEFINE_bool(field.name, default, help_text, registry, module_name=section)
        else:
            parser = (_PathListParser if field.metadata["is_path_list"] else _PARSERS[value_type])()
            flags.DEFINE(parser, field.name, default, help_text, registry, module_name=section)


def parse_flags(usage: str, groups: Sequence[type[Settings]], arguments: Sequence[str]) -> Flags:
    """Returns the validated flags among `arguments`, or prints the help and exits."""
    registry = flags.FlagValues()
    for group in groups:
        _define_flags(group, registry)
    if {"-h", "--help", "--helpfull"} & set(arguments):
        print(usage.strip(), registry.get_help(), sep="\n")
        sys.exit(0)
    try:
        _, *positional = registry(["command", *flagfile.expand_flagfiles(arguments)])
    except flags.Error as error:
        raise UserError(f"{str(error).rstrip('.')}. See --help.") from None
    if positional:
        raise UserError(f"Unexpected argument {positional[0]!r}: flags look like --name=value.")
    values = {name: registry[name].value for name in registry if registry[name].present}
    explicit_flags = {name: tuple(x) if isinstance(x, list) else x for name, x in values.items()}
    for field in (field for group in groups for field in dataclasses.fields(group)):
        validate_value(field, explicit_flags.get(field.name, field.default))
    return explicit_flags


def _format_value(value: Any) -> str:
    if not isinstance(value, tuple | list):
        return str(value)
    return flags.CsvListSerializer(",").serialize(list(value))


def format_arguments(values: Mapping[str, Any]) -> list[str]:
    """Returns the command-line arguments that set `values`."""
    return [
        f"--{name}={_format_value(value)}"
        for name, value in values.items()
        if value not in (None, (), [], "")
    ]


def format_flagfile(values: Mapping[str, Any]) -> str:
    """Returns the text of a `--flagfile` that sets `values`."""
    return "".join(map(flagfile.format_line, format_arguments(values)))


def run_command(
    main: Callable[[Flags], None],
    usage: str | None,
    *groups: type[Settings],
    arguments: Sequence[str] | None = None,
) -> None:
    """Calls `main` with the flags of `groups`. A `UserError` prints one line and exits with 2."""
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    # Exit through the `finally` blocks, which remove temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    # Importing TensorFlow allocates a million objects, and each full collection visits them all.
    gc.set_threshold(5000, 10, 100)
    try:
        main(parse_flags(usage or "", groups, sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        # The consumer, such as `head`, closed the pipe. Silence the flush at exit too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
