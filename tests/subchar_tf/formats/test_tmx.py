import lzma
from xml.sax.saxutils import escape

import pytest

from subchar_tf.core.errors import UserError
from subchar_tf.formats import tmx

PAIRS = [
    ("猫が好きです。", "I like cats."),
    ("「はい」と彼は言った。", '"Yes," he said; then he left.'),
    ("A<B & C, です。", "A<B & C, that is."),
]
ESCAPED_PAIRS = [tuple(map(escape, pair)) for pair in PAIRS]
DOCTYPE = '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'
DECLARATION = '<?xml version="1.0" encoding="{}"?>'
REGIONAL_TAGS = ("ja", "en-GB", "en-US")


def format_tmx(pairs=ESCAPED_PAIRS, tags=("ja-JP", "EN_us"), prolog=""):
    units = (
        "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>\n' for tag, text in zip(tags, pair))
        for pair in pairs
    )
    body = "".join(f"<tu><note>no text</note>\n{unit}</tu>\n" for unit in units)
    return f'{prolog}<tmx version="1.4"><header/><body>\n{body}</body></tmx>'


VALID_FILES = {
    "doctype.tmx": format_tmx(prolog=DOCTYPE),
    "utf16.tmx": format_tmx(prolog=DECLARATION.format("UTF-16")).encode("utf-16"),
    "compressed.tmx.xz": lzma.compress(format_tmx().encode()),
}
INVALID_FILES = {
    "truncated.tmx": (format_tmx()[:-20], "line 12: invalid XML"),
    "other.tmx": (format_tmx([("猫", "chat")], ("ja", "fr")), "which of 'ja', 'fr' contain"),
    "ambiguous.tmx": (format_tmx([("猫", "a", "b")], REGIONAL_TAGS), "'en-GB', 'en-US' contain"),
    "entity.tmx": (
        format_tmx([("猫", "&a;")], prolog='<!DOCTYPE tmx [<!ENTITY a "cat">]>'),
        "entity &a;",
    ),
    "dtd.tmx": (format_tmx([("猫", "&nbsp;")], prolog=DOCTYPE), "line 4: .*&nbsp;"),
    "sjis.tmx": (format_tmx([], prolog=DECLARATION.format("Shift_JIS")), "--encoding"),
}


@pytest.mark.parametrize("name", VALID_FILES)
def test_read_tmx_supports_both_directions(parse_file, name):
    assert parse_file(name, VALID_FILES[name]) == PAIRS
    assert parse_file(name, VALID_FILES[name], ("en", "ja")) == [pair[::-1] for pair in PAIRS]


def test_read_tmx_selects_language_tags_by_columns(parse_file):
    content = format_tmx([(ja, "Cheerio", en) for ja, en in ESCAPED_PAIRS], REGIONAL_TAGS)
    assert parse_file("a.tmx", content, columns=("ja", "en-us")) == PAIRS


def test_read_tmx_applies_encoding(parse_file):
    content = format_tmx(prolog=DECLARATION.format("Shift_JIS")).encode("cp932")
    assert parse_file("a.tmx", content, encoding=("cp932",)) == PAIRS


def test_read_tmx_returns_empty_string_for_missing_side(parse_file):
    assert parse_file("a.tmx", format_tmx([("猫", "cat"), ("犬",)])) == [("猫", "cat"), ("犬", "")]


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ("Unplug it<ph>&lt;br/&gt;</ph>first", "Unplug it<br/>first"),
        ("Sent <ph>%1$d</ph> to <ph>{name}</ph>", "Sent %1$d to {name}"),
        ('<bpt i="1">&lt;b&gt;</bpt>A<ept i="1">&lt;/b&gt;</ept> <hi>B</hi>', "<b>A</b> B"),
        (r'<bpt i="1" x="7">{\b </bpt>A<ept i="1">}</ept>', '<g id="7">A</g>'),
        ('A<ph x="3"/>B<it pos="begin">\n</it>C', 'A<x id="3"/>B<x id="2"/>C'),
        ("<ph>&lt;img alt=<sub>a<ph>1</ph></sub>&gt;</ph>&#x70;<![CDATA[<]]>", "<img alt=a1>p<"),
    ],
)
def test_read_tmx_keeps_inline_codes(parse_file, segment, expected):
    assert parse_file("a.tmx", format_tmx([("猫", segment)])) == [("猫", expected)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["\x0b", "&#x1E;", "&#0;", "\uffff", "<![CDATA[\x01]]>"])
def test_read_tmx_skips_unit_with_illegal_character(
    parse_file, skipped_rows, monkeypatch, text, encoding
):
    monkeypatch.setattr(tmx, "_BLOCK_SIZE", 2)  # splits every reference
    content = format_tmx([("犬", f"a{text}b"), *ESCAPED_PAIRS]).replace("no text", text)
    assert parse_file("a.tmx", content.encode(encoding)) == PAIRS
    assert [reason for reason, _ in skipped_rows] == ["illegal_character"]


def test_read_tmx_separates_chinese_scripts(parse_file, skipped_rows):
    simplified = format_tmx([("図", "图")], ("ja", "zh-CN"))
    mixed = f"<tmx>{simplified}{format_tmx([('図', '圖')], ('ja', 'zh-TW'))}</tmx>"
    assert parse_file("a.tmx", mixed, ("ja", "zh"), chinese_script="Hant") == [("図", "圖")]
    assert skipped_rows == [("other_variant", ("図", ""))]
    with pytest.raises(UserError, match=r"has both .*'zh-CN', 'zh-TW'.*--target_lang=zh-Hant"):
        parse_file("a.tmx", mixed, ("ja", "zh"))
    with pytest.raises(UserError, match="'zh-CN' contain ja and zh-Hant"):
        parse_file("a.tmx", simplified, ("ja", "zh"), chinese_script="Hant")


@pytest.mark.parametrize("name", INVALID_FILES)
def test_read_tmx_reports_file_and_cause(parse_file, name):
    content, message = INVALID_FILES[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        parse_file(name, content)
