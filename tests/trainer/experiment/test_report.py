import html
import re
from xml.etree import ElementTree

from subchar_tf.metrics import compute_paired_p_value
from trainer.experiment.report import format_markdown, plot_bleu

TITLE = "<b>A</b> & B | C\0"
ROW = {
    "name": "ja-zh/char",
    "bleu": 20.5,
    "chrf": 30.0,
    "seeds": {1: {"bleu": 20.0}, 2: {"bleu": 21.0}},
    "p_value": None,
    "published": None,
    "composed_share": 1.0,
    "minutes": 2.0,
    "trained_per_second": 1234.0,
    "translated_per_second": 56.0,
    "slices": {"short": 10.1},
    "signatures": {"bleu": "tok:char"},
}


def test_format_markdown_escapes_title_and_omits_empty_columns():
    title, _, header, _, row, *_ = format_markdown(TITLE, "dev", [ROW]).splitlines()
    assert title == "# &#60;b&#62;A&#60;/b&#62; &#38; B &#124; C&#60;U+0000&#62;"
    assert "published" not in header
    assert row.replace(" ", "") == "|`ja-zh/char`|20.50±0.71|2|30.00|100.00%|2.0|1,234|56|10.10|"


def test_format_markdown_escapes_markdown_in_title():
    title = format_markdown("![a](b) *c* _d_ `e` ~f~\n# g", "dev", [ROW]).splitlines()[0]
    assert not set(re.sub(r"&#\d+;", "", title.removeprefix("# "))) & set("[]*_`~#")
    assert html.unescape(title) == "# ![a](b) *c* _d_ `e` ~f~<U+000A># g"


def test_plot_bleu_draws_seeds_and_mean():
    root = ElementTree.fromstring(plot_bleu(TITLE, [ROW]))
    assert {"<b>A</b> & B | C<U+0000>: BLEU", "ja-zh/char"} <= set(root.itertext())
    assert len(root.findall(".//{*}circle")) == 3


def test_paired_p_value_is_one_for_identical_systems():
    references = ["我看书。", "他喝茶。"]
    assert compute_paired_p_value(references, references, references, "zh") == 1
