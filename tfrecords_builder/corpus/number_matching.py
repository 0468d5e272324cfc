"""Compares the numbers on the two sides of a pair."""

import re
import unicodedata

_DIGIT = re.compile("[0-9０-９]")
_NUMBER = re.compile(r"[0-9]+")
_GROUP_SEPARATOR = re.compile(r"(?<=\d)[,、 ](?=\d{3}(?!\d))")
_SCALE_WORD = re.compile(r"\d ?(?:[百千万萬億亿兆]|[kKwWM]\b|hundred|thousand|[mb]illion|trillion)")
_SCALE_SEPARATOR = re.compile(r"(?<=\d)[.百千万萬億亿兆]+(?=\d)")
# A correct translation may convert these: eras, centuries, clock times, discounts and units.
_CONVERTIBLE = re.compile(
    r"明治|大正|昭和|平成|令和|民[国國]|世[紀纪]|年代|centur|\d0'?s\b|午[前後]|[下中]午|晚上|\d:\d\d"
    r"|\d ?(?:[割折成時时点點坪畳里斤]|小[时時]|分[間钟鐘]|[かヶカ个個]月|[週周]|[ap]\.?m\b|gr\b|°)"
    r"|マイル|フィート|インチ|ポンド|ヤード|ガロン|エーカー|華氏|华氏|英[里尺寸亩]|磅|加仑|格令"
    r"|\b(?:miles?|mph|f[eo]+t|inch|inches|pounds?|yards?|gallons?|acres?|grains?|fahrenheit|floor|grade)\b",
    re.IGNORECASE,
)
# With one of these, a side may spell out a number that the other writes in digits.
_NUMBER_WORD = re.compile(
    r"[〇零一二两兩三四五六七八九十百千半双]|\b(?:zero|one|once|two|twice|both|double|half|three|four"
    r"|five|six|seven|eight|nine|ten|eleven|twelve|dozen|twent|thirt|fort|fift|hundred|thousand"
    r"|first|second|third|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
_MAX_SPELLED_DIGITS = 2


def _collect_numbers(text: str, is_scaled: bool) -> set[str]:
    """With `is_scaled`, zeros are ignored, so that 2億5000万, 2.5亿 and 250 million are equal."""
    text = _GROUP_SEPARATOR.sub("", text)
    if is_scaled:
        text = _SCALE_SEPARATOR.sub("", text).replace("0", "")
    return {number.lstrip("0") for number in _NUMBER.findall(text)} - {""}


def _has_unmatched_number(numbers: set[str], other_side: str) -> bool:
    if any(len(number) > _MAX_SPELLED_DIGITS for number in numbers):
        return True
    return bool(numbers) and not _NUMBER_WORD.search(other_side)


def has_number_mismatch(source: str, target: str) -> bool:
    """Whether each side has a number that the other lacks, and no conversion explains it."""
    if not (_DIGIT.search(target) and _DIGIT.search(source)):
        return False
    if set(_NUMBER.findall(source)) == set(_NUMBER.findall(target)) != set():
        return False
    source, target = unicodedata.normalize("NFKC", source), unicodedata.normalize("NFKC", target)
    is_scaled = bool(_SCALE_WORD.search(f"{source}\n{target}"))
    source_numbers, target_numbers = (
        _collect_numbers(side, is_scaled) for side in (source, target)
    )
    return (
        _has_unmatched_number(source_numbers - target_numbers, target)
        and _has_unmatched_number(target_numbers - source_numbers, source)
        and not _CONVERTIBLE.search(f"{source}\n{target}")
    )
