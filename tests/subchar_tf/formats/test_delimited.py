import csv
import gzip
import io

import pytest

from subchar_tf.core.errors import UserError

PAIRS = [
    ("猫が好きです。", "I like cats."),
    ("「はい」と彼は言った。", '"Yes," he said; then he left.'),
    ("A<B & C, です。", "A<B & C, that is."),
]
INDEXED_ROWS = [(index, *pair) for index, pair in enumerate(PAIRS)]


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def join_rows(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


SPREADSHEET_ROWS = [("対訳 2024", "", ""), (), ("", "ja", "en"), ("", "", ""), *INDEXED_ROWS]
VALID_FILES = {
    "raw.tsv": join_rows(PAIRS),
    "excel.txt": format_csv([("Japanese", "English"), *PAIRS], delimiter="\t"),
    "all-quoted.tsv": format_csv(PAIRS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "indexed.tsv": join_rows(INDEXED_ROWS),
    "reversed.tsv": join_rows(row[::-1] for row in [("id", "JA", "en_text"), *INDEXED_ROWS]),
    "mac.tsv": join_rows(PAIRS).replace("\n", "\r"),
    "mac.csv": format_csv(PAIRS, delimiter=";", lineterminator="\r"),
    "unity.csv": format_csv([("Key", "Japanese(ja)", "English(en)"), *(("k", *p) for p in PAIRS)]),
    "role-and-language.csv": format_csv([("Source", "English"), *PAIRS]),
    "unspaced.txt": join_rows(PAIRS, "|||"),
    "metadata.tsv": join_rows([("Exported", "May 5"), ("A", "B", "C"), ("ja", "en"), *PAIRS]),
    "plain.csv": format_csv(PAIRS),
    "unknown-header.csv": format_csv([("left", "right"), *PAIRS]),
    "roles.csv": format_csv([("原文", "訳文"), *PAIRS]),
    "excel.CSV": "\ufeffsep=;\r\n" + format_csv(SPREADSHEET_ROWS, delimiter=";"),
    "concatenated.csv": "".join("\ufeff" + format_csv([("ja", "en"), pair]) for pair in PAIRS),
    "train-1.txt": join_rows([(0.9, "G-03A", *row) for row in INDEXED_ROWS], " ||| "),
    "dev.txt": join_rows([("G-03A", *row) for row in INDEXED_ROWS], " ||| "),
    "compressed.tsv.gz": gzip.compress(join_rows(PAIRS).encode(), mtime=0),
}
INVALID_FILES = {
    "three.tsv": ("猫\tcat\t猫咪\n", r"which of '猫', 'cat', '猫咪' contain ja and en.*--columns"),
    "commas.tsv": ("猫,cat\n犬,dog\n", "has one column.*--format"),
    "other.csv": ("ja,zh\n猫,猫咪\n", "which of 'ja', 'zh' contain ja and en"),
    "ragged.csv": ('猫,"a\ncat"\n犬,dog\nやあ,Hi, Tom\n', "line 4: the row has 3 cells"),
    "unclosed.csv": ('猫,cat\n犬,"dog\n鳥,bird\n', "line 2: unexpected end of data"),
    "one-language.tsv": ("Title\nid\tja\nA1\t猫\nA2\t犬\n", "which of 'id', 'ja' contain"),
    "row-numbers.tsv": ("1\t猫\n2\t犬\n", "which of '1', '猫' contain"),
    "tags.tsv": ("jpn\t猫\teng\tcat\njpn\t犬\teng\tdog\n", "which of 'jpn', '猫', .*--columns"),
    "utf16.tsv": ("cat\tcat\n".encode("utf-16-le"), "line 1: .*--encoding"),
    "header.csv": ("ja,en\n", "contains no pairs"),
    "fields.txt": ("1 ||| 猫 ||| cat\n2 ||| 犬\n", "line 2: expected 3 fields"),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_readers_detect_layout(parse_file, name):
    assert parse_file(name, VALID_FILES[name]) == PAIRS


@pytest.mark.parametrize("name", ["reversed.tsv", "dev.txt"])
def test_readers_support_reverse_direction(parse_file, name):
    assert parse_file(name, VALID_FILES[name], ("en", "ja")) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.tsv", join_rows((en, "CC-BY", ja) for ja, en in PAIRS), {"columns": ("3", "1")}),
        ("a.csv", format_csv([("n", "Left", "右"), *INDEXED_ROWS]), {"columns": ("left", "右")}),
        ("a.csv", format_csv([("n", "日本語", "英語"), *INDEXED_ROWS]), {"columns": ("2", "3")}),
        ("a.tsv", format_csv(PAIRS), {"format": "csv"}),
        ("a.csv", format_csv(PAIRS).encode("cp932"), {"encoding": ("cp932",)}),
    ],
    ids=["indices", "names", "indices_with_header", "format", "encoding"],
)
def test_readers_apply_flags(parse_file, name, content, flags):
    assert parse_file(name, content, **flags) == PAIRS


@pytest.mark.parametrize("name", INVALID_FILES)
def test_readers_report_file_and_cause(parse_file, name):
    content, message = INVALID_FILES[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        parse_file(name, content)


def test_read_tsv_requires_flag_for_ambiguous_quotes(parse_file):
    content = '猫\tcat\n「やあ、トム」\t"Hi, Tom"\n'
    with pytest.raises(UserError, match=r"a.tsv, line 2: .*--quotes.*--noquotes"):
        parse_file("a.tsv", content)
    assert parse_file("a.tsv", content, quotes=True)[1][1] == "Hi, Tom"
    assert parse_file("a.tsv", content, quotes=False)[1][1] == '"Hi, Tom"'


def test_read_tsv_detects_quoting_from_line_break_in_cell(parse_file):
    assert parse_file("a.tsv", '猫\t"a\ncat"\r\n犬\tdog\r\n') == [("猫", "a cat"), ("犬", "dog")]


def test_read_tsv_returns_empty_string_for_missing_side(parse_file):
    assert parse_file("a.tsv", "猫\tcat\n犬\n") == [("猫", "cat"), ("犬", "")]


@pytest.mark.parametrize("header", [("原文", "译文"), ("ja", "en")])
def test_read_tsv_keeps_rows_above_header(parse_file, skipped_rows, header):
    assert parse_file("a.tsv", join_rows([*PAIRS[:2], header, PAIRS[2]])) == PAIRS
    assert skipped_rows == [("header", header)]


@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize(
    "pair",
    [("日本語、英語に対応", "English and Japanese supported"), ("英語", "English"), ("OK", "OK")],
)
def test_read_tsv_keeps_pair_that_resembles_header(parse_file, pair, index):
    pairs = [*PAIRS[:index], pair, *PAIRS[index:]]
    assert parse_file("a.tsv", join_rows(pairs)) == pairs


def test_read_aspec_splits_only_at_separator_with_spaces(parse_file):
    content = "1 ||| 記号は|||です ||| It is a|||b\n2 ||| 犬 |||\n"
    assert parse_file("a.txt", content) == [("記号は|||です", "It is a|||b"), ("犬", "")]
