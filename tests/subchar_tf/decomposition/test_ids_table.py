import gzip
import re

import pytest

from subchar_tf import UserError
from subchar_tf.decomposition.ids_table import compile_table, read_structures
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions

# Model-written, with every feature of the two published formats.
TABLE = """\
# a cjkvi-ids comment
;; -*- a CHISE comment -*-
U+4E00\t一\t一
U+4E8C\t二\t⿱一一
U+4E09\t三\t⿱一二[GT]\t⿳一一一[J]
U+4E98\t亘\t⿳一④一[G]\t⿳一日一[J]
U+4E99\t亙\t⿳一④一
U+5475\t呵\t⿰口亙\t@apparent=⿰口口
U+54C1\t品\t⿱口&CDP-8000;
U+5668\t器\t⿱&GT-00001;&A-U-i001+53E3;\t?
CDP-8000\t&CDP-8000;\t⿰口口
U+7532\t甲\t⿱一乙
U+4E59\t乙\t⿱一甲
U+4E19\t丙\t⿰丙一
U+4E01\t丁\t⿰甲一
U-0002CEB0\t𬺰\t⿰一⑤
"""
BUILTIN_STROKES = {
    "一": "㇐",
    "口": "㇣",
    "日": "⿴㇣㇐",
    "亙": "㇎2",
    "器": "㇡",
    **dict(zip("甲乙丙明", "㇑㇠㇒㇔")),
}


@pytest.fixture
def write_table(tmp_path):
    def write_file(text=TABLE, name="ids.txt"):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return write_file


def test_read_structures_resolves_regions_alternatives_and_entities(write_table):
    structures = read_structures(write_table())
    assert [structures[char] for char in "三亘亙呵品器"] == [
        "⿱一二",
        "⿳一日一",
        "⿳一④一",
        "⿰口亙",
        "⿱口⿰口口",
        "⿱〓口",
    ]


def test_read_structures_accepts_babelstone_syntax(write_table):
    text = (
        "U+597D\t好\t^⿰女子$(GHTJKPV)\t*a note\n"
        "U+9AA8\t骨\t^⿱{108}月$(GV[U])\t^⿱冎月$(T)\n"
        "U+4E03\t七\t^〾⿻一乚$(G)\t^⿻一㇄$(T)\n"
        "U+4E0E\t与\t^⿹？一$(G)\n"
    )
    expected = {"好": "⿰女子", "骨": "⿱冎月", "七": "⿻一乚", "与": "⿹〓一"}
    assert read_structures(write_table(text)) == expected


def test_read_structures_skips_and_counts_unusable_lines(write_table, capsys):
    text = (
        "U-00020000\t𠀀\t⿱一?\nU+4E09\t三\t⿱一\nU+4E00\t一\t?\nU+4E8C\t二\t⿱一一\nU+4E01\t丁\t丁"
    )
    assert read_structures(write_table(text)) == {"𠀀": "⿱一〓", "二": "⿱一一", "丁": "丁"}
    assert re.search(r"Skipped 2 .*ids.txt, line 2", capsys.readouterr().err)


def test_compile_table_makes_cyclic_entries_atomic(write_table):
    decompositions = compile_table(write_table(), "ideo_finest", {"明": "⿰日月"})
    assert [decompositions[char] for char in "甲乙丙丁呵明"] == [
        *"甲乙丙",
        "⿰甲一",
        "⿰口⿳一④一",
        "⿰日月",
    ]


def test_compile_table_falls_back_only_for_irreducible_entries(write_table):
    assert compile_table(write_table(), "stroke", BUILTIN_STROKES) == BUILTIN_STROKES | {
        "二": "⿱㇐㇐",
        "三": "⿱㇐⿱㇐㇐",
        "亘": "⿳㇐⿴㇣㇐㇐",
        "亙": "㇎",
        "呵": "⿰㇣㇎",
        "品": "⿱㇣⿰㇣㇣",
        "丁": "⿰㇑㇐",
    }


def test_read_structures_accepts_crlf_bom_and_gzip(write_table):
    windows_text = "\ufeff" + TABLE.replace("\n", "\r\n\r\n")
    compressed_path = write_table(gzip.compress(windows_text.encode()), "ids.txt.gz")
    assert read_structures(compressed_path) == read_structures(write_table())


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("U+4E00\t一\t一\n景:d(日,京)\n", "ids.txt", "line 2: .* is not an entry like"),
        ("U+660E\t明\t⿰日\n", "ids.txt", "line 1: .* is not a complete IDS"),
        ("U+660E\t明\t⿰日2\n", "ids.txt", "line 1: .* is not a complete IDS"),
        ("# nothing\n", "ids.txt", "contains no entry"),
        (TABLE.encode("utf-16"), "ids.txt", "line 1: the bytes are not UTF-8"),
        (TABLE, "ids.txt.gz", "Cannot read --ids_table"),
    ],
    ids=["format", "short", "digit", "empty", "encoding", "gzip"],
)
def test_read_structures_reports_invalid_table(write_table, content, name, message):
    with pytest.raises(UserError, match=message):
        read_structures(write_table(content, name))


@pytest.mark.parametrize(("template", "entry_count"), [("⿰{0}{0}", 40), ("⿰{0}一", 2000)])
def test_compile_table_rejects_excessive_expansion(write_table, template, entry_count):
    code_points = range(0x3400, 0x3400 + entry_count)
    text = "".join(
        f"U+{code:X}\t{chr(code)}\t{template.format(chr(code + 1))}\n" for code in code_points
    )
    with pytest.raises(UserError, match="The table"):
        compile_table(write_table(text), "ideo_finest", {})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "min_entry_count"), [("cjkvi-ids.txt.gz", 88_000), ("chise-ucs-basic.txt.gz", 74_600)]
)
def test_load_decompositions_reduces_published_tables_to_strokes(
    shared_directory, name, min_entry_count
):
    path = str(shared_directory / "ids_tables" / name)
    decompositions = load_decompositions(DecompositionSettings(level="stroke", ids_table=path))
    assert len(set(decompositions.values())) == len(decompositions) > min_entry_count
    assert re.sub("[㇀-㇣⿰-⿿0-9]", "", "".join(decompositions.values())) == ""
