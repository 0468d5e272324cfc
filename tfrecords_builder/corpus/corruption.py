"""Recognizes text that an export corrupted: mojibake, control characters and null markers."""

import re

from subchar_tf.core.languages import HAN, HAN_OR_KANA, LETTER

_ASCII = "".join(map(chr, range(0x80)))
# The characters that the continuation bytes of UTF-8 have in Latin-1 and Windows-1252.
_CONTINUATION = f"[\x80-\xbf{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]"
_GARBLED = re.compile(
    "[\0-\x08\x0e-\x1b\x7f\ufffd]"  # control and replacement characters
    "|锟斤拷"  # replacement characters, read as GBK
    f"|â€|Ã{_CONTINUATION}|(?:[ã-éï]{_CONTINUATION}{{2}}){{2}}"  # UTF-8, read as Latin-1
    "|[À-ÖØ-öø-ÿ][¡-ÿ]{3}"  # GBK, read as Latin-1
)
# The byte pairs that start a CJK character or punctuation mark in UTF-8, one per line.
_UTF8_PREFIXES = b"\n".join(
    bytes((first, second)) for first in (*range(0xE2, 0xEA), 0xEF) for second in range(0x80, 0xC0)
)
# By double-byte codec, the characters that misread UTF-8 starts with.
_INITIAL_CHARACTERS = {
    codec: frozenset(HAN.findall(_UTF8_PREFIXES.decode(codec, "ignore")))
    for codec in ("gbk", "cp932", "cp950")
}
# A fast test, which all garbled text passes.
_SUSPICIOUS_CHARACTER = re.compile(
    f"[\0-\x08\x0e-\x1b\x7f\ufffdÀ-ÿ锟{''.join(map(''.join, _INITIAL_CHARACTERS.values()))}]"
)
_MAX_LOST_FRACTION = 0.35  # a wrong codec loses the bytes that it cannot decode

_SPREADSHEET_ERRORS = {
    "#N/A",
    "#REF!",
    "#VALUE!",
    "#NAME?",
    "#DIV/0!",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
}
_NON_WORDS = {*_SPREADSHEET_ERRORS, "#ERROR!", "<NA>", "\\N", "nan", "(null)"}
_NULL_VALUES = {
    *_NON_WORDS,
    "NULL",
    "null",
    "NaN",
    "None",
    "N/A",
    "n/a",
    "NA",
    "undefined",
    "0",
    "-",
}
# Short texts that such a word does translate.
_NULL_TRANSLATION = re.compile(
    r".{0,4}(?:な[しい]|ません|ヌル|ゼロ|[無无没沒空零〇]|未定|不明|未知|非数|不[适適可]用).{0,3}"
    r"|[Zz]ero|[Nn]one"
)


def _is_misread_utf8(text: str) -> bool:
    """Whether `text` is CJK text in UTF-8 that was decoded with a double-byte codec."""
    initial_character = text.lstrip(_ASCII)[:1]
    for codec, characters in _INITIAL_CHARACTERS.items():
        if initial_character in characters:
            data = text.encode(codec, "ignore")
            recovered = data.decode("utf-8", "ignore")
            lost_count, count = (
                len(data) - len(recovered.encode()),
                len(HAN_OR_KANA.findall(recovered)),
            )
            # Two characters can be valid by chance, unless they are the whole text.
            is_utf8 = lost_count <= (_MAX_LOST_FRACTION * len(data) if count > 2 else 1)
            if is_utf8 and count >= max(2, len(HAN_OR_KANA.findall(text)) / 3):
                return True
    return False


def is_garbled(source: str, target: str = "") -> bool:
    """Whether a side has control characters, or was decoded with the wrong codec."""
    return _SUSPICIOUS_CHARACTER.search(source + target) is not None and any(
        _GARBLED.search(side) or _is_misread_utf8(side) for side in (source, target)
    )


def _is_null_marker(text: str, other_side: str) -> bool:
    if text in _NON_WORDS:
        return True
    if text == other_side:
        return text in ("NULL", "null", "NaN")
    is_marker = text in _NULL_VALUES or not text.strip("?")  # a lossy encoding leaves `???`
    return (
        is_marker
        and bool(LETTER.search(other_side))
        and not _NULL_TRANSLATION.fullmatch(other_side)
    )


def has_missing_value(source: str, target: str) -> bool:
    """Whether a side is what a spreadsheet, a database or pandas writes for a missing value."""
    if source in _NULL_VALUES or target in _NULL_VALUES or source[0] == "?" or target[0] == "?":
        return _is_null_marker(source, target) or _is_null_marker(target, source)
    return False
