import pytest

from tfrecords_builder.demo.inflection import inflect_english, inflect_japanese


@pytest.mark.parametrize(
    ("verb", "features", "expected"),
    [
        ("洗う", {}, ("洗い", "洗って", "洗わない")),
        ("泳ぐ", {}, ("泳ぎ", "泳いで", "泳がない")),
        ("運ぶ", {}, ("運び", "運んで", "運ばない")),
        ("切る", {}, ("切り", "切って", "切らない")),
        ("見る", {"ichidan": ""}, ("見", "見て", "見ない")),
        ("確認する", {}, ("確認し", "確認して", "確認しない")),
    ],
)
def test_inflect_japanese_conjugates_verbs(verb, features, expected):
    forms = inflect_japanese(verb, {"pos": "verb"} | features)
    assert (forms["stem"], forms["te"], forms["nai"]) == expected


@pytest.mark.parametrize(
    ("word", "features", "form", "expected"),
    [
        ("umbrella", {}, "a", "an umbrella"),
        ("university", {}, "a", "a university"),
        ("bread", {"kind": "mass"}, "a", "bread"),
        ("fox", {}, "plural", "foxes"),
        ("monkey", {}, "plural", "monkeys"),
        ("Kyoto", {"kind": "name", "at": "in"}, "at", "in Kyoto"),
        ("carry", {"pos": "verb"}, "past", "carried"),
        ("throw away", {"pos": "verb", "past": "threw"}, "past", "threw away"),
        ("swim", {"pos": "verb", "doubles": ""}, "ing", "swimming"),
    ],
)
def test_inflect_english_returns_expected_form(word, features, form, expected):
    assert inflect_english(word, features)[form] == expected
