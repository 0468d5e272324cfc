"""Parses the name of a column, a JSON field or a TMX language: `zh_CN`, `Source text`."""

import functools
import re
import unicodedata
from typing import NamedTuple

from subchar_tf.core.languages import find_chinese_script, find_language

_ROLE_BY_WORD = {
    **dict.fromkeys(("source", "src", "original", "原文"), "source"),
    **dict.fromkeys(("target", "tgt", "trg", "translation", "訳文", "译文"), "target"),
}
_STOP_WORDS = {"text", "sentence", "sent", "simplified", "traditional"}
_PARENTHESES = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_REGION = re.compile("[a-z]{2}|han[st]|[简簡繁][体體]")
_MAX_NAME_LENGTH = 100


class ColumnName(NamedTuple):
    language: str | None = None
    chinese_script: str | None = None
    role: str | None = None  # "source", "target", or "text" for either


def _list_words(text: str) -> list[str]:
    return [word for word in re.split(r"[\s_:/-]", text) if word]


@functools.lru_cache(1000)
def parse_column_name(name: str) -> ColumnName:
    """Returns empty fields for any other `name`, such as a sentence that mentions a language."""
    if len(name) > _MAX_NAME_LENGTH:
        return ColumnName()
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    label = re.sub(r"^\S*\.(?=\w)", "", _PARENTHESES.sub(" ", name)).strip()  # translation.ja
    words = [word for word in _list_words(label) if word not in _STOP_WORDS]
    if not words:
        role = "text" if label else None
    else:
        role = _ROLE_BY_WORD.get(words[0]) if len(words) == 1 else None
    tag_words = [word for word in words if word not in _ROLE_BY_WORD]
    if role:  # Source (ja)
        tag_words = _list_words(" ".join(_PARENTHESES.findall(name)))
    elif " " in label and not all(map(_REGION.fullmatch, tag_words[1:])):  # a phrase
        return ColumnName()
    language = find_language("-".join(tag_words))
    return ColumnName(language, find_chinese_script(name) if language == "zh" else None, role)
