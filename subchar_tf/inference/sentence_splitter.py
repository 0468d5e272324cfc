"""Splits rows into sentences within a model's length limit, and joins the translations."""

from typing import NamedTuple

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer, drop_invalid_utf8
from subchar_tf.tokenization.vocabulary import CONTINUATION_BYTES, Kind, Vocabulary

MAX_ROW_CHARACTERS = 20_000
OK, INVALID_UTF8, TOO_LONG, TRUNCATED = "ok", "invalid_utf8", "too_long", "truncated"
REJECTION_REASONS = {
    INVALID_UTF8: "is not valid Unicode",
    TOO_LONG: f"has over {MAX_ROW_CHARACTERS:,} characters; split it",
}

# RE2 has no look-around, so each rule captures both sides of a boundary and delimits them.
_DELIMITER = "\x1f"
_TERMINATORS = "。｡！？!?"
_CLOSERS = "」』”’）)】》〉\\]\"'"
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"
_BOUNDARIES = (
    f"([。｡！？][{_TERMINATORS}]*)([^{_TERMINATORS}{_CLOSERS}])",
    # A quotation followed by a particle (「…。」と言った) does not end the sentence.
    f"([。｡！？][{_CLOSERS}]+)([^{_TERMINATORS}{_CLOSERS}、，,とっをがはのにもでなや的是])",
    f"([{_CJK}][!?．]+)([{_CJK}「『“])",
    f"([.!?][{_CLOSERS}]*)([ \u3000]+[\"'“‘(「]?[\\p{{Lu}}{_CJK}])",
)
_ABBREVIATIONS = "Mr|Mrs|Ms|Dr|Prof|Sr|Jr|St|Mt|No|Fig|Eq|Inc|Ltd|Co|vs|cf|al|e\\.g|i\\.e|[A-Z]"
_FALSE_BOUNDARY = f"((?:\\b(?:{_ABBREVIATIONS})|^[0-9]+)\\.){_DELIMITER}"
_WHITESPACE = r"[\p{Z}\x00-\x1f\x85]+"
_CLAUSE_ENDS = tuple("、，,；;：:。！？")
_CHARACTER, _WORD, _CLAUSE = 1, 2, 3  # the priority of a split at each kind of boundary


class ValidatedRows(NamedTuple):
    text: tf.Tensor  # [batch]: empty where the row was rejected
    status: tf.Tensor  # [batch]


def validate_rows(text: tf.Tensor, max_characters: int = MAX_ROW_CHARACTERS) -> ValidatedRows:
    """Rejects rows that exceed `max_characters` or are not UTF-8, before any expensive op."""
    is_too_long = tf.strings.length(text, "UTF8_CHAR") > max_characters
    is_too_long |= tf.strings.length(text) > 4 * max_characters  # excess continuation bytes
    text = tf.where(is_too_long, "", text)
    is_invalid = drop_invalid_utf8(text) != text
    status = tf.where(is_too_long, TOO_LONG, tf.where(is_invalid, INVALID_UTF8, OK))
    return ValidatedRows(tf.where(is_invalid, "", text), status)


def normalize_whitespace(text: tf.Tensor) -> tf.Tensor:
    """The in-graph equivalent of `line_reader.normalize_whitespace`."""
    text = tf.strings.regex_replace(text, "\ufeff", "")
    text = tf.strings.regex_replace(text, f"^{_WHITESPACE}|{_WHITESPACE}$", "")
    return tf.strings.regex_replace(text, f"[\r{_DELIMITER}]", " ")


def split_sentences(lines: tf.Tensor) -> tf.RaggedTensor:
    """Maps lines to their sentences [lines, None]. A blank line has none."""
    delimited = normalize_whitespace(lines)
    for boundary in _BOUNDARIES:
        delimited = tf.strings.regex_replace(delimited, boundary, f"\\1{_DELIMITER}\\2")
    delimited = tf.strings.regex_replace(delimited, _FALSE_BOUNDARY, "\\1")
    sentences = tf.strings.split(delimited, _DELIMITER)
    sentences = sentences.with_values(normalize_whitespace(sentences.values))
    return tf.ragged.boolean_mask(sentences, sentences.with_values(sentences.values != ""))


class Segments(NamedTuple):
    """Sentences, or parts of long sentences, in text order."""

    ids: tf.RaggedTensor  # [segments, None]
    line_indices: tf.Tensor  # [segments]: the line index of each segment
    row_indices: tf.Tensor  # [lines]: the row index of each line


class SentenceSplitter:
    """Splits rows into segments of at most about `max_length` pieces."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, max_length: int) -> None:
        self._tokenizer, self._max_length = tokenizer, max_length
        texts = [piece.text if piece.kind == Kind.TEXT else "" for piece in vocabulary.pieces]
        # The priority of a split is left[left piece] + right[right piece]; it must be positive.
        left = np.where([text.endswith(_CLAUSE_ENDS) for text in texts], _CLAUSE, _CHARACTER)
        right = np.where([text.startswith(" ") for text in texts], _WORD - _CHARACTER, 0)
        left[~vocabulary.ends_character] = right[CONTINUATION_BYTES] = -_CLAUSE
        self._left_priorities = tf.constant(left, tf.int64)
        self._right_priorities = tf.constant(right, tf.int64)

    def _find_segment_starts(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """Returns the indices into `ids.values` at which segments start.

        A sentence above `max_length` is divided into windows of half that size. Each window
        except the final one is split at the last of its boundaries with the highest priority.
        """
        window_size = self._max_length // 2
        sentence_indices, indices = ids.value_rowids(), tf.range(tf.size(ids.values, tf.int64))
        offsets = indices - tf.gather(ids.row_starts(), sentence_indices)
        lengths = tf.gather(ids.row_lengths(), sentence_indices)
        priorities = tf.gather(self._left_priorities, tf.roll(ids.values, 1, 0))
        priorities += tf.gather(self._right_priorities, ids.values)
        can_split = (lengths > self._max_length) & (priorities > 0)
        can_split &= offsets // window_size < (lengths - 1) // window_size
        scores = tf.where(can_split, priorities * window_size + offsets % window_size, 0)
        window_starts = indices - offsets % window_size
        max_scores = tf.math.unsorted_segment_max(scores, window_starts, tf.size(indices))
        is_split = can_split & (scores == tf.gather(max_scores, window_starts))
        return tf.where((offsets == 0) | is_split)[:, 0]

    def __call__(self, text: tf.Tensor) -> Segments:
        lines = tf.strings.split(text, "\n")
        sentences = split_sentences(lines.values)
        ids = self._tokenizer.encode(sentences.values)
        starts = self._find_segment_starts(ids)
        return Segments(
            tf.RaggedTensor.from_row_starts(ids.values, starts, validate=False),
            tf.gather(sentences.value_rowids(), tf.gather(ids.value_rowids(), starts)),
            lines.value_rowids(),
        )


def join_segments(
    texts: tf.Tensor, segments: Segments, row_count: tf.Tensor, separator: str
) -> tf.Tensor:
    """Joins `texts` [segments, n] into [row_count, n], with the line breaks of the source."""
    join, line_count = tf.strings.unsorted_segment_join, tf.size(segments.row_indices)
    lines = join(normalize_whitespace(texts), segments.line_indices, line_count, separator)
    # The op omits its separator after leading empty strings, so prefix each line instead.
    return tf.strings.substr(join("\n" + lines, segments.row_indices, row_count), 1, -1)
