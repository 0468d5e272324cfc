"""`decompose` and `compose` of `brace_notation`, in TensorFlow ops."""

from subchar_tf.core.backend import tf
from subchar_tf.decomposition.brace_notation import TOKEN_PATTERN, Decomposer
from subchar_tf.decomposition.compiler import Decompositions
from subchar_tf.inference.sentence_splitter import MAX_ROW_CHARACTERS, validate_rows
from subchar_tf.tokenization.tokenizer import build_string_table

_INVALID_DECOMPOSITION = "not_a_spelling"


class GraphDecomposer(tf.Module):
    def __init__(self, decompositions: Decompositions) -> None:
        super().__init__()
        tokens = Decomposer(decompositions).tokens
        self._tokens = build_string_table(tokens)
        self._characters = build_string_table({token: char for char, token in tokens.items()})
        self._max_token_length = max(map(len, tokens.values()))

    def decompose(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, status = validate_rows(text)
        characters = tf.strings.unicode_split(text, "UTF-8")
        tokens = self._tokens.lookup(characters.values)
        tokens = characters.with_values(tf.where(tokens == "", characters.values, tokens))
        return {"text": tf.strings.reduce_join(tokens, axis=1), "status": status}

    def compose(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, status = validate_rows(text, MAX_ROW_CHARACTERS * self._max_token_length)
        # The byte FF, which is invalid in UTF-8, delimits tokens. `regex_split` stops at a NUL.
        delimited = tf.strings.regex_replace(text, TOKEN_PATTERN, b"\xff\\0\xff")
        tokens = tf.strings.split(delimited, b"\xff")
        is_literal = ~tf.strings.regex_full_match(tokens.values, TOKEN_PATTERN)
        parts = tf.where(is_literal, tokens.values, self._characters.lookup(tokens.values))
        is_invalid = tf.reduce_any(tokens.with_values(~is_literal & (parts == "")), 1)
        composed = tf.strings.reduce_join(tokens.with_values(parts), axis=1)
        status = tf.where(is_invalid, _INVALID_DECOMPOSITION, status)
        return {"text": tf.where(is_invalid, "", composed), "status": status}
