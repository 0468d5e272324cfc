"""Markdown tables, checked with TensorBoard's renderer."""

import html
import re

import pytest
from tensorboard import plugin_util

from subchar_tf.core.markdown import escape_markdown, format_markdown_table


def render_cells(rows):
    escaped_rows = [list(map(escape_markdown, row)) for row in rows]
    page = plugin_util.markdown_to_safe_html(format_markdown_table(["a", "b", "c"], escaped_rows))
    assert set(re.findall(r"<(\w+)", page)) == {"table", "thead", "tbody", "tr", "th", "td"}
    return [html.unescape(cell) for cell in re.findall(r"<td[^>]*>(.*?)</td>", page, re.DOTALL)]


@pytest.mark.parametrize(
    "text",
    [
        "a | b \\| c |",
        "`code` ```",
        "<script>alert(1)</script> <b>bold</b> <!-- x -->",
        "[link](http://localhost/) <http://localhost/>",
        "![image](http://localhost/a.png) <img src=a.png>",
        "# *a* __b__ _c_ d_e_f 甲_乙_丙 &amp; &#124; \\",
        "- 1. --- :--:",
        "「風景」，＜｜＞",
        "",
    ],
)
def test_escape_markdown_preserves_text_in_every_column(text):
    assert render_cells([[text] * 3, "xyz"]) == [text, text, text, "x", "y", "z"]


def test_escape_markdown_shows_control_characters_as_code_points():
    expected = ["<U+0001>", "x<U+000A><U+000A>y", "<U+0000><U+001B>[31m"]
    assert render_cells([["\1", "x\n\ny", "\0\x1b[31m"]]) == expected


def test_escape_markdown_keeps_identifiers_readable():
    assert escape_markdown("Table 6.2: ideo_finest") == "Table 6.2: ideo_finest"


def test_format_markdown_table_does_not_reformat_numbers():
    cells = ["007", "1.50", "1e3", "1,000", "nan", "True"]
    table = format_markdown_table(["name", "value"], zip(cells, cells), "right")
    _, rule, *lines = table.splitlines()
    assert re.fullmatch(r"\|:-+\|-+:\|", rule)
    assert [line.replace(" ", "") for line in lines] == [f"|{cell}|{cell}|" for cell in cells]
