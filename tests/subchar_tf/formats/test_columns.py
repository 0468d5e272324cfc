import re

import pytest

from subchar_tf.formats.columns import ReaderOptions
from subchar_tf.formats.settings import ReadingSettings


def make_options(languages, **flags):
    return ReaderOptions("a.tsv", languages, ReadingSettings(**flags), on_skip=print)


@pytest.mark.parametrize(
    ("names", "languages", "expected"),
    [
        (["zh_CN", "JA"], ("ja", "zh"), [1, 0]),
        (["ja-JP", "ko", "zh-Hant"], ("ja", "zh"), [0, 2]),
        (["ja-zh", "English"], ("ja", "en"), [None, 1]),
        (["Target text", "Source text"], ("ja", "zh"), [1, 0]),
        (["Key", "Chinese (Simplified)(zh-Hans)", "Japanese(ja)"], ("ja", "zh"), [2, 1]),
        (["Simplified Chinese", "日本語（原文）", "Japanese(ja) Comments"], ("ja", "zh"), [1, 0]),
        (["Source (en-US)", "Target (ja)"], ("ja", "en"), [1, 0]),
        (["日本語、英語に対応", "English and Japanese supported"], ("ja", "en"), [None, None]),
        (["日本語 の 本", "I agree. English"], ("ja", "en"), [None, None]),
    ],
)
def test_locate_sides_matches_language_tags_and_roles(names, languages, expected):
    assert make_options(languages).locate_sides(names) == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["zh-CN", "zh", "zh-HK"], 2), (["zh-CN", "zh"], 1), (["zh-Hans-TW", "中文（简体）"], None)],
)
def test_locate_sides_selects_chinese_script(names, expected):
    assert make_options(("ja", "zh"), chinese_script="Hant").locate_sides(names)[1] == expected


def test_column_error_lists_names_that_columns_accepts():
    names = [
        *"abcdefghij",
        "Reviewed\u3000sentence before editing",
        "Reviewed sentence\nafter editing",
    ]
    listed_names = re.findall("'(.+?)'", str(make_options(("ja", "zh")).make_column_error(names)))
    assert make_options(("ja", "zh"), columns=listed_names[-2:]).locate_sides(names) == [10, 11]
