"""Distinguishes untranslated sentences from names, codes and quotations."""

import re

from subchar_tf.core.languages import HAN, KANA, LETTER, SCRIPT_CHECKS, has_chinese_only_word
from subchar_tf.formats.plain_text import Pair

_MAX_NAME_WORDS, _MAX_NAME_HAN = 6, 16
# Tags, placeholders, and ASCII tokens that are URLs, addresses, paths or identifiers.
_CODE = re.compile(r"<[^<>]*>|\{[^{}]*\}|%[\w$]+|(?<![!-~])(?=[!-~]*?[/\\@_.=]\w)[!-~]+", re.ASCII)
_QUOTATION = re.compile(
    r'「[^「」]*」|『[^『』]*』|《[^《》]*》|“[^“”]*”|"[^"]*"|[(（][^()（）]*[)）]'
)
_WORD = re.compile(r"[A-Za-z][A-Za-z']*")
_NAME_CONNECTORS = {"and", "de", "for", "of", "the", "van", "von"}
_HIRAGANA = re.compile("[ぁ-ゖ]")
_CJK_PUNCTUATION = re.compile("[，。！？]")


def is_sentence(text: str) -> bool:
    """Whether `text` is prose, unlike `OK`, `深圳`, `Bank of America` or a URL."""
    text = _CODE.sub(" ", text).strip()
    han_count, words = len(HAN.findall(text)), _WORD.findall(text)
    if _HIRAGANA.search(text) or han_count > _MAX_NAME_HAN or len(words) > _MAX_NAME_WORDS:
        return True
    if han_count > 3 and _CJK_PUNCTUATION.search(text):
        return True
    lower_case_words = [word for word in words if word.islower() and word not in _NAME_CONNECTORS]
    return len(words) > 1 and any(len(word) > 2 or text[-1] in ".?!" for word in lower_case_words)


def _is_foreign_term(text: str, other_side: str, language: str) -> bool:
    """Whether only a name, a code or a quotation makes `text` fail the check of `language`."""
    unquoted = _QUOTATION.sub("", _CODE.sub(" ", text))
    if unquoted != text and LETTER.search(unquoted) and SCRIPT_CHECKS[language](unquoted):
        return True
    if language == "en" or KANA.search(text) or has_chinese_only_word(text):
        return False
    return not (is_sentence(text) or is_sentence(other_side))


def matches_scripts(pair: Pair, languages: tuple[str, str]) -> bool:
    """Whether the script of each side of `pair` is possible in its language."""
    (source, target), (source_lang, target_lang) = pair, languages
    return (
        SCRIPT_CHECKS[source_lang](source) or _is_foreign_term(source, target, source_lang)
    ) and (SCRIPT_CHECKS[target_lang](target) or _is_foreign_term(target, source, target_lang))
