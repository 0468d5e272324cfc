import json

import pytest

from subchar_tf.core.errors import UserError

PAIRS = [
    ("猫が好きです。", "I like cats."),
    ("「はい」と彼は言った。", '"Yes," he said; then he left.'),
    ("A<B & C, です。", "A<B & C, that is."),
]
RECORDS = [{"ja": ja, "en": en} for ja, en in PAIRS]


def format_jsonl(make_record, **options):
    return "".join(json.dumps(make_record(*pair), **options) + "\n" for pair in PAIRS)


VALID_FILES = {
    "languages.jsonl": format_jsonl(lambda ja, en: {"source": "web", "en": en, "ja": ja}),
    "nested.jsonl": format_jsonl(lambda ja, en: {"translation": {"ja": ja, "en": en}}),
    "roles.ndjson": "\ufeff" + format_jsonl(lambda ja, en: {"tgt": en, "src": ja}) + "\r\n",
    "arrays.jsonl": format_jsonl(lambda *pair: pair, ensure_ascii=False),
    "lines.json": format_jsonl(lambda ja, en: {"ja": ja, "en": en}),
    "indented.json": "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "arrays.json": json.dumps(PAIRS),
    "long-line.json": json.dumps([record | {"note": "x" * 400_000} for record in RECORDS]),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
}
INVALID_FILES = {
    "empty.jsonl": ("", "contains no pairs"),
    "truncated.jsonl": ('{"ja":"猫","en":"cat"}\n\n{"ja":', "line 3: invalid JSON"),
    "comma.json": ('[\n{"ja":"猫","en":"cat"},\n]', "line 3: invalid JSON"),
    "string.json": ('[["猫","cat"], "犬"]', "record 2: the record is neither"),
    "deep.jsonl": ("[" * 5000, "line 1: invalid JSON"),
    "list.jsonl": ('{"ja":["猫"],"en":"cat"}', "record 1: a side is not a valid Unicode"),
    "surrogate.jsonl": ('{"ja":"猫\\ud83d","en":"cat"}', "record 1: a side is not a valid Unicode"),
    "keys.jsonl": ('{"a":"猫","b":"cat"}', "which of 'a', 'b' contain"),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_read_json_detects_fields(parse_file, name):
    assert parse_file(name, VALID_FILES[name]) == PAIRS


def test_read_json_supports_reverse_direction(parse_file):
    actual = parse_file("a.jsonl", VALID_FILES["nested.jsonl"], ("en", "ja"))
    assert actual == [pair[::-1] for pair in PAIRS]


def test_read_json_selects_nested_columns(parse_file):
    content = format_jsonl(lambda ja, en: {"q": {"a": ja}, "b": en})
    assert parse_file("a.jsonl", content, columns=("q.a", "b")) == PAIRS


def test_read_json_returns_empty_string_for_missing_side(parse_file):
    content = '{"ja":"猫","en":"cat"}\n{"ja":"犬","en":null}'
    assert parse_file("a.jsonl", content) == [("猫", "cat"), ("犬", "")]


@pytest.mark.parametrize("name", INVALID_FILES)
def test_read_json_reports_file_and_cause(parse_file, name):
    content, message = INVALID_FILES[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        parse_file(name, content)
