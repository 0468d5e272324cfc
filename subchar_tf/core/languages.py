"""Language codes, the Unicode ranges of their scripts, and script-based language checks."""

import functools
import re
from collections.abc import Callable

from subchar_tf.core.errors import UserError

_ALIASES = {
    "ja": "ja jp jpn japanese 日本語 日语 日文",
    "zh": "zh cn zho chi cmn chinese 中文 中国語 汉语 漢語 简体中文 簡体中文 繁體中文 繁体中文",
    "en": "en eng english 英語 英语 英文",
}
LANGUAGES = tuple(_ALIASES)
_CODE_BY_ALIAS = {alias: code for code, aliases in _ALIASES.items() for alias in aliases.split()}

# In order of precedence: a script subtag overrides the script that a region implies.
_CHINESE_SCRIPT_PATTERNS = (
    ("Hans", "hans|chs|simplified|[简簡][体體]"),
    ("Hant", "hant|cht|traditional|繁[体體]"),
    ("Hans", "cn|sg"),
    ("Hant", "tw|hk|mo|taiwan"),
)


def format_ranges(*blocks: range) -> str:
    """Returns the body of a regex character class that matches the code points in `blocks`."""
    return "".join(f"{chr(block[0])}-{chr(block[-1])}" for block in blocks)


HAN_BASIC = range(0x4E00, 0xA000)
HAN_EXTENSION_A = range(0x3400, 0x4DC0)
HAN_COMPATIBILITY = range(0xF900, 0xFB00)
HAN_SUPPLEMENTARY = range(0x20000, 0x40000)
HAN_RANGES = format_ranges(HAN_EXTENSION_A, HAN_BASIC, HAN_COMPATIBILITY, HAN_SUPPLEMENTARY)
# The blocks of unified ideographs, which NFC does not change.
HAN_UNIFIED_BLOCKS = (HAN_EXTENSION_A, HAN_BASIC, range(0x20000, 0x2F800), range(0x30000, 0x32400))

_KANA_RANGES = "\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d"
HAN = re.compile(f"[々〇{HAN_RANGES}]")
HAN_OR_KANA = re.compile(f"[々〇{HAN_RANGES}{_KANA_RANGES}]")
LETTER = re.compile(r"[^\W\d_]")
_IDEOGRAPH = re.compile(f"[{HAN_RANGES}]")
KANA = re.compile(f"[{_KANA_RANGES}]")
_LATIN = re.compile("[A-Za-zª-ɏΑ-ωＡ-Ｚａ-ｚ]")  # with the Greek letters of formulas and units

_MAX_HAN_NAME_LENGTH = 24
_MAX_FOREIGN_NAME_LENGTH = 12


def is_han(character: str) -> bool:
    """Whether `character` is in `HAN_RANGES`. Unlike `HAN`, this excludes 々 and 〇."""
    return _IDEOGRAPH.match(character) is not None


def find_language(tag: str) -> str | None:
    """Returns the code for a `tag` such as `JA`, `ja-JP` or `zh_Hant`, or None if unsupported."""
    primary, *subtags = re.split("[-_]", tag.strip().lower())
    # `ja-zh` is a language pair, not a variety of Japanese.
    return None if set(subtags) & set(LANGUAGES) - {primary} else _CODE_BY_ALIAS.get(primary)


def find_chinese_script(tag: str) -> str | None:
    """Returns "Hans" or "Hant" for a Chinese `tag` such as `zh-CN` or `zh_Hant`; None for `zh`."""
    for script, pattern in _CHINESE_SCRIPT_PATTERNS:
        if re.search(f"(?<![a-z])(?:{pattern})(?![a-z])", tag.lower()):
            return script
    return None


def parse_language(tag: str) -> str:
    if language := find_language(tag):
        return language
    raise UserError(f"Unknown language {tag!r}: use one of {', '.join(LANGUAGES)}.")


def uses_spaces(language: str) -> bool:
    return language == "en"


@functools.cache
def _get_chinese_only() -> frozenset[str]:
    """Returns the Han characters that are in GB 2312 but not in CP932, such as 这, 们 and 你."""
    return frozenset(
        char
        for char in map(chr, HAN_BASIC)
        if char.encode("gb2312", "ignore") and not char.encode("cp932", "ignore")
    )


def has_chinese_only_word(text: str) -> bool:
    """Whether `text` has a Simplified form or a Chinese function word, unlike the name 深圳."""
    chinese_only = _get_chinese_only().intersection(text)
    return any(
        char in "你您她呢吧啊哪" or not char.encode("big5", "ignore") for char in chinese_only
    )


def _is_name_or_number(text: str) -> bool:
    """Whether `text` is short enough to be language-neutral, like `OK`, `iPhone` or `3.14`."""
    return len(LETTER.findall(text)) <= _MAX_FOREIGN_NAME_LENGTH


def _may_be_japanese(text: str) -> bool:
    if KANA.search(text):
        return True
    if han := HAN.findall(text):
        return len(han) <= _MAX_HAN_NAME_LENGTH and _get_chinese_only().isdisjoint(han)
    return _is_name_or_number(text)


def _may_be_chinese(text: str) -> bool:
    if KANA.search(text):  # Chinese text may quote a Japanese name.
        han = HAN.findall(text)
        return len(han) >= 3 * len(KANA.findall(text)) or not _get_chinese_only().isdisjoint(han)
    return bool(HAN.search(text)) or _is_name_or_number(text)


def _may_be_english(text: str) -> bool:
    return text.isascii() or 4 * len(_LATIN.findall(text)) >= 3 * len(LETTER.findall(text))


# By language: a predicate that is false only if the script of a sentence excludes the language.
SCRIPT_CHECKS: dict[str, Callable[[str], bool]] = {
    "ja": _may_be_japanese,
    "zh": _may_be_chinese,
    "en": _may_be_english,
}
