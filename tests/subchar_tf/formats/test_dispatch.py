import json
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import MAX_LINE_CHARACTERS
from subchar_tf.formats.dispatch import expand_glob, read_pairs
from subchar_tf.formats.plain_text import MAX_SENTENCE_CHARACTERS
from subchar_tf.formats.settings import ReadingSettings

TMX_UNIT = '<tu><tuv lang="ja"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>'
LONG_LINE_TEMPLATES = {
    "a.tsv": "長\tLONG\n猫\tcat\n",
    "a.csv": '長,"LONG"\n猫,cat\n',
    "a.jsonl": '["長","LONG"]\n["猫","cat"]\n',
    "a.tmx": f"<tmx>{TMX_UNIT.format('長', 'LONG')}{TMX_UNIT.format('猫', 'cat')}</tmx>",
}
ROW_TEMPLATES = {"tsv": "{}\t{}\n", "csv": '"{}","{}"\r\n', "txt": "{} ||| {}\n", "tmx": TMX_UNIT}
HEADERS = [("原文", "译文"), ("ja", "en"), ("日本語", "英語"), ("left", "right")]
UNUSUAL_ROWS = [("英語", "English"), ("OK", "OK"), ("題", ""), ("", "title"), ("壊\x01", "broken")]


def format_rows(rows, extension):
    records = [json.dumps({"ja": ja, "en": en}) for ja, en in rows]
    if extension.startswith("json"):
        return "\n".join(records) if extension == "jsonl" else f"[{','.join(records)}]"
    text = "".join(ROW_TEMPLATES[extension].format(*row) for row in rows)
    return f"<tmx>{text}</tmx>" if extension == "tmx" else text


def list_pairs(*patterns):
    return list(read_pairs(patterns, ("ja", "en"), ReadingSettings()))


def test_read_pairs_aligns_globs_in_sorted_order(write_file, tmp_path):
    pairs = [("猫", "cat"), ("犬", "dog"), ("鳥", "bird")]
    for index, (ja, en) in reversed(list(enumerate(pairs))):
        paths = write_file(f"part[{index}].ja", ja), write_file(f"part[{index}].en", en)
    assert list_pairs(f"{tmp_path}/*.ja", f"{tmp_path}/part*.en") == pairs
    assert list_pairs(*paths) == pairs[:1]
    with pytest.raises(UserError, match=r"matches 3 files but .* matches 1"):
        list_pairs(f"{tmp_path}/*.ja", paths[1])
    with pytest.raises(UserError, match="No file matches"):
        list_pairs(f"{tmp_path}/*.tsv")


def test_expand_glob_prefers_existing_literal_path(tmp_path):
    for name in ("exp[1]/a[1].ja", "exp[1]/a1.ja", "exp[1]/sub/b.ja", "exp1/a1.ja"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    directory = f"{tmp_path}/exp[1]"
    assert expand_glob(f"{directory}/a[1].ja") == [f"{directory}/a[1].ja"]
    assert expand_glob(f"{directory}/*.ja") == [f"{directory}/a1.ja", f"{directory}/a[1].ja"]
    assert expand_glob(f"{directory}/*/b.ja") == [f"{directory}/sub/b.ja"]
    assert expand_glob(f"{tmp_path}/exp[12]/*.ja") == [f"{tmp_path}/exp1/a1.ja"]


@pytest.mark.parametrize("extension", [*ROW_TEMPLATES, "json", "jsonl"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.sampled_from([None, *HEADERS, *UNUSUAL_ROWS]), max_size=8))
def test_read_pairs_keeps_or_counts_every_row(parse_file, skipped_rows, extension, rows):
    rows = [row or (f"{index}番", f"No. {index}") for index, row in enumerate([*rows, None])]
    skipped_rows.clear()
    pairs = parse_file(f"a.{extension}", format_rows(rows, extension))
    assert len(pairs) + len(skipped_rows) == len(rows)
    sentence_pairs = [row for row in rows if "番" in row[0]]
    assert [pair for pair in pairs if "番" in pair[0]] == sentence_pairs


def test_read_pairs_rejects_unknown_extension(parse_file):
    with pytest.raises(UserError, match=r"Cannot infer the format of .*book.xlsx.*--format"):
        parse_file("book.xlsx", "PK")


def test_read_pairs_joins_multiline_sentence(parse_file):
    assert parse_file("a.csv", '猫,"a\r\n cat"\r\n') == [("猫", "a cat")]


@pytest.mark.parametrize("name", LONG_LINE_TEMPLATES)
def test_read_pairs_bounds_memory_on_long_line(write_file, name):
    line_length = 30 * MAX_LINE_CHARACTERS
    path = write_file(name, LONG_LINE_TEMPLATES[name].replace("LONG", "x" * line_length))
    skipped = []
    tracemalloc.start()
    try:
        pairs = read_pairs(
            [path], ("ja", "en"), ReadingSettings(), lambda _, row: skipped.append(row)
        )
        short_pair, long_pair = sorted([*pairs, *skipped], key=lambda pair: len("".join(pair)))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert short_pair == ("猫", "cat")
    assert len("".join(long_pair)) > MAX_SENTENCE_CHARACTERS
    assert peak_bytes < line_length / 2
