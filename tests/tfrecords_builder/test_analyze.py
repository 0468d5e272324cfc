import json
import re
from xml.etree import ElementTree

import pytest

from subchar_tf import UserError
from subchar_tf.core import cli
from tfrecords_builder import analyze
from tfrecords_builder.analysis.statistics import format_granularity


def run_analyze(corpus, *flags):
    analyze.main(cli.parse_flags("", analyze.GROUPS, [*corpus.format_flags()[:2], *flags]))


def test_resolve_granularities_applies_flags_to_applicable_levels():
    granularities = analyze.resolve_granularities({"kana": True, "algorithm": "unigram"})
    levels = ["char", "ideo", "ideo_finest", "stroke"]
    expected = [*levels, "word", *(f"{level} + unigram" for level in levels)]
    assert list(map(format_granularity, granularities)) == expected
    assert {settings.level for settings in granularities if settings.kana} == {"stroke"}
    with pytest.raises(UserError, match=r"--kana .*--level=stroke"):
        analyze.resolve_granularities({"kana": True, "level": "ideo"})


@pytest.mark.parametrize(
    ("flags", "message"), [({}, "Specify a corpus"), ({"mono_source": ("a.ja",)}, "parallel text")]
)
def test_analyze_requires_parallel_corpus(flags, message):
    with pytest.raises(UserError, match=message):
        analyze.main(flags)


def test_analyze_reports_growing_length_and_sharing(corpus, tmp_path, capsys):
    run_analyze(corpus, "--nomerges", f"--output_dir={tmp_path}")
    table = capsys.readouterr().out
    rows = json.loads((tmp_path / "analysis.json").read_text())["granularities"]
    assert [row["name"] for row in rows] == ["word", "char", "ideo", "ideo_finest", "stroke"]
    for values in zip(*((row["zh"]["mean_length"], row["repeated_in_pair"]) for row in rows)):
        assert list(values) == sorted(set(values))
    assert re.search(rf"\| stroke .* {rows[-1]['sharing_rate']:.1%} \|\n", table)
    assert f"word, zh: F1 against the word tokenizer is {rows[0]['zh']['word_f1']:.1%}" in table
    frequencies = ElementTree.parse(tmp_path / "frequencies.svg")
    assert len(frequencies.findall(".//{*}path[@class='line reactive nofill']")) == 10
    assert "。" in ElementTree.parse(tmp_path / "shared_pieces.svg").getroot().itertext()


def test_analyze_prints_json(corpus, capsys):
    run_analyze(corpus, "--level=char", "--nomerges", "--json", "--max_pairs=50")
    document = json.loads(capsys.readouterr().out)
    assert (document["pairs"], len(document["granularities"])) == (50, 1)
