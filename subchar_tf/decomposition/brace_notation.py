r"""Brace notation, the text format of decompositions: `{⿵几乂}{⿱日京}です`.

Braces enclose one character's decomposition. Literal `{`, `}` and `\` are escaped with `\`.
"""

import functools
import re

from subchar_tf.core.errors import UserError
from subchar_tf.decomposition.compiler import Decompositions
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions

_ESCAPES = {character: "\\" + character for character in "{}\\"}
# Matches every token that is not literal text, well-formed or not. Valid in Python and RE2.
TOKEN_PATTERN = r"\\[{}\\]|\{[^{}\\\n]*\}|[{}\\]"


class Decomposer:
    """Converts losslessly between text and brace notation."""

    def __init__(self, decompositions: Decompositions) -> None:
        self._decompositions = decompositions

    @functools.cached_property
    def tokens(self) -> dict[str, str]:
        """The brace notation of each character that is decomposed or escaped."""
        return {char: f"{{{symbols}}}" for char, symbols in self._decompositions.items()} | _ESCAPES

    @functools.cached_property
    def _characters(self) -> dict[str, str]:
        return {token: character for character, token in self.tokens.items()}

    def decompose(self, text: str) -> str:
        return "".join(map(self.tokens.get, text, text))

    def compose(self, decomposed: str) -> str:
        try:
            return re.sub(TOKEN_PATTERN, lambda match: self._characters[match[0]], decomposed)
        except KeyError as error:
            raise UserError(
                f"{error.args[0][:80]} is not the decomposition of a character. Use the level "
                r"and table that produced it, and escape literal braces as \{ and \}."
            ) from None


@functools.cache
def _load_decomposer(level: str) -> Decomposer:
    return Decomposer(load_decompositions(DecompositionSettings(level=level)))


def decompose(text: str, level: str = DecompositionSettings.level) -> str:
    """Returns `text` in brace notation, using the built-in table of `level` and no NFC."""
    return _load_decomposer(level).decompose(text)


def compose(spelled: str, level: str = DecompositionSettings.level) -> str:
    """Inverts `decompose`. Raises `UserError` if `spelled` has an invalid decomposition."""
    return _load_decomposer(level).compose(spelled)


def explain(text: str, level: str = DecompositionSettings.level) -> list[tuple[str, str | None]]:
    """Pairs each character of `text` with its decomposition at `level`, or with None."""
    decompositions = load_decompositions(DecompositionSettings(level=level))
    return [(character, decompositions.get(character)) for character in text]
