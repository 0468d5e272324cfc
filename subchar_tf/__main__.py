"""Decomposes Han characters into components or strokes, and composes them again.

python -m subchar_tf decompose [--level=ideo_finest] [--ids_table=ids.txt] < text > decomposed
python -m subchar_tf compose   [--level=ideo_finest] [--ids_table=ids.txt] < decomposed > text
python -m subchar_tf explain 風景 [--model_dir=runs/ja-zh]
"""

import functools
import itertools
import sys
from collections.abc import Callable

from subchar_tf.core import cli
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import MAX_LINE_CHARACTERS, read_lines
from subchar_tf.decomposition.brace_notation import Decomposer
from subchar_tf.decomposition.settings import DECOMPOSED_LEVELS, DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions
from subchar_tf.explanation import ExplainSettings, describe_characters, describe_pieces

GROUPS = (DecompositionSettings, ExplainSettings)


def _convert_stdin(convert_line: Callable[[str], str], max_length: int) -> None:
    lines = read_lines(sys.stdin.buffer, "input", max_length=max_length)
    for line_number, line in enumerate(lines, 1):
        try:
            if len(line) > max_length:
                raise UserError(f"it has over {max_length:,} characters. Split it.")
            sys.stdout.write(convert_line(line))
        except UserError as error:
            raise UserError(f"input, line {line_number}: {error}") from None


def main(positional: list[str], flags: cli.Flags) -> None:
    match positional:
        case ["decompose" | "compose" as command]:
            if ExplainSettings.select_fields(flags):
                raise UserError(f"--model_dir and --side apply to explain, not to {command}.")
            decomposer = Decomposer(load_decompositions(DecompositionSettings.from_flags(flags)))
            # A decomposed line is many times longer than the original.
            max_length = MAX_LINE_CHARACTERS * (1 if command == "decompose" else 200)
            _convert_stdin(getattr(decomposer, command), max_length)
        case ["explain", *texts] if texts:
            text, settings = " ".join(texts), ExplainSettings.from_flags(flags)
            if any("\ud800" <= character <= "\udfff" for character in text):
                raise UserError("The text is not UTF-8. Check the terminal's encoding.")
            piece_lines = describe_pieces(text, settings) if settings.model_dir else []
            levels = [DecompositionSettings.for_level(level, flags) for level in DECOMPOSED_LEVELS]
            print(*describe_characters(text, levels), *piece_lines, sep="\n")
        case _:
            raise UserError("Expected a command: decompose, compose or explain TEXT. See --help.")


if __name__ == "__main__":
    positional = list(itertools.takewhile(lambda value: not value.startswith("-"), sys.argv[1:]))
    flag_arguments = sys.argv[1 + len(positional) :]
    cli.run_command(functools.partial(main, positional), __doc__, *GROUPS, arguments=flag_arguments)
