import collections

import pytest

from subchar_tf import UserError
from subchar_tf.core import cli
from tfrecords_builder import sample


def run_sample(corpus, *flags):
    arguments = [*corpus.format_flags()[:2], "--level=char", "--nomerges", *flags]
    sample.main(cli.parse_flags("", sample.GROUPS, arguments))


def compute_character_sharing(source, target):
    shared = set(source) & set(target)
    return sum(char in shared for char in source + target) / len(source + target)


@pytest.mark.parametrize("rate", [0.24, 0.34])
def test_sample_reaches_target_rate(corpus, tmp_path, capsys, rate):
    run_sample(corpus, f"--sharing_rate={rate}", f"--output_dir={tmp_path}/out")
    sides = [(tmp_path / f"out/sample.{code}").read_text().splitlines() for code in ("ja", "zh")]
    corpus_pairs = collections.Counter(
        zip(corpus.read_lines("train.ja"), corpus.read_lines("train.zh"))
    )
    assert collections.Counter(zip(*sides)) <= corpus_pairs
    actual = compute_character_sharing(*map("".join, sides))
    assert actual == pytest.approx(rate, abs=0.02)
    assert f"75 pairs with a sharing rate of {actual:.3f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--seed=1", r"75 pairs reach about 0\.[12]\d+ to 0\.[34]"),
        ("--sample_pairs=601", "only 600"),
    ],
)
def test_sample_rejects_unreachable_target(corpus, tmp_path, flag, message):
    with pytest.raises(UserError, match=message):
        run_sample(corpus, "--sharing_rate=0.9", f"--output_dir={tmp_path}/out", flag)
    assert not list(tmp_path.iterdir())
