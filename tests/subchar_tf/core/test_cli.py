from pathlib import Path

import pytest

from subchar_tf import UserError
from subchar_tf.core import cli
from trainer import task


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse_flagfile(text, encoding="utf-8"):
    Path("job.flags").write_text(text, encoding)
    return cli.parse_flags("", task.GROUPS, ["--flagfile=job.flags"])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a, b/t.ja", ("a, b/t.ja",)),
        ("a, b/*.ja", ("a, b/*.ja",)),
        ("x.ja, a, b/t.ja,y.ja", ("x.ja", "a, b/t.ja", "y.ja")),
        ("c[1],d.ja", ("c[1],d.ja",)),
        ('"missing, e.ja",x.ja', ("missing, e.ja", "x.ja")),
        ("x.ja, y.ja", ("x.ja", "y.ja")),
        ("", ()),
    ],
)
def test_parse_flags_keeps_the_commas_of_a_path(value, expected):
    Path("a, b").mkdir()
    for name in ("a, b/t.ja", "c[1],d.ja"):
        Path(name).touch()
    assert cli.parse_flags("", task.GROUPS, [f"--train_file={value}"]) == {"train_file": expected}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('--job_dir="runs/a b"', "runs/a b"),
        ("--job_dir='runs/a # b'  # it's a comment", "runs/a # b"),
        ('--job_dir=runs/a  # was --job_dir="b"', "runs/a"),
        ("  --job_dir=runs/a\t#comment", "runs/a"),
        ("--job_dir=runs/a \\", "runs/a"),
        ("--seed=1 --job_dir=runs/a --size=tiny", "runs/a"),
        ('"--job_dir=runs/a"', "runs/a"),
        # Release 0.1.0 wrote such values without quotes.
        ("--job_dir=Li's runs/try #2", "Li's runs/try #2"),
        ("--job_dir=runs\\c#", "runs\\c#"),
    ],
)
def test_flagfile_excludes_quotes_and_comments_from_a_value(line, expected):
    assert parse_flagfile(f"  # Li's job\n// comment\n\n{line}\n")["job_dir"] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_flagfile_accepts_windows_text(encoding):
    flags = parse_flagfile("--job_dir=実験\r\n--noexport\r\n", encoding)
    assert flags == {"job_dir": "実験", "export": False}


def test_flagfile_expands_in_argument_order():
    Path("inner").write_text("--seed=2\n--size=tiny")
    Path("outer").write_text("--seed=1\n--flagfile=inner")
    flags = cli.parse_flags("", task.GROUPS, ["--flagfile", "outer", "--size=base"])
    assert flags == {"seed": 2, "size": "base"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n--job_dir='a", "line 2: a quote is not closed"),
        ("--flagfile=job.flags", "includes itself"),
        ("--flagfile=missing", "Cannot read --flagfile=missing"),
    ],
)
def test_flagfile_reports_invalid_content(text, message):
    with pytest.raises(UserError, match=message):
        parse_flagfile(text)


@pytest.mark.parametrize("path", ["a, b/t", "a # b", "'a'", '"a"', "a --b", "e[1]\\", "a 'b"])
def test_format_flagfile_round_trips_any_path(path):
    values = {"job_dir": path, "train_file": (path, "x.tsv"), "corpus_weights": (1.0, 2.0)}
    assert parse_flagfile(cli.format_flagfile(values)) == values
