"""The commands of `python -m subchar_tf`."""

import io
import re
import sys

import pytest

from subchar_tf import UserError
from subchar_tf.__main__ import GROUPS, main
from subchar_tf.core import cli


@pytest.fixture
def run_main(monkeypatch, capsys):
    """`run_main(positional, *flags, stdin=b"")` runs a command in-process and returns stdout."""

    def run_captured(positional, *flags, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        main(positional, cli.parse_flags("", GROUPS, flags))
        return capsys.readouterr().out

    return run_captured


def test_compose_inverts_decompose_byte_for_byte(run_module):
    text = "\ufeff風景 {a}\\\r\nか\u3099\u2028\n\n𠮷 ".encode()
    decomposed = run_module("subchar_tf", "decompose", "--level=ideo", stdin=text)
    assert "{⿵几䖝}{⿱日京}" in decomposed.stdout.decode()
    composed = run_module("subchar_tf", "compose", "--level=ideo", stdin=decomposed.stdout)
    assert (composed.returncode, composed.stdout, composed.stderr) == (0, text, b"")


def test_decompose_and_compose_use_ids_table(run_main, tmp_path):
    (tmp_path / "ids.txt").write_text("U+4E99\t亙\t⿳一④一\n", encoding="utf-8")
    flags = ("--level=ideo", f"--ids_table={tmp_path / 'ids.txt'}")
    decomposed = run_main(["decompose"], *flags, stdin="亙明".encode())
    assert decomposed == "{⿳一④一}{⿰日月}"
    assert run_main(["compose"], *flags, stdin=decomposed.encode()) == "亙明"


def test_decompose_imports_neither_tensorflow_nor_numpy(run_module, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = run_module("subchar_tf", "decompose", stdin="明".encode())
    assert result.stdout.decode() == "{⿰日月}"
    modules = set(re.findall(r"\| +(\w+)", result.stderr.decode()))
    assert "absl" in modules
    assert not modules & {"tensorflow", "numpy"}


def test_explain_prints_component_tree_and_all_levels(run_main):
    lines = run_main(["explain", "風景", "の"]).splitlines()
    start = lines.index("景  U+666F")
    assert lines[1] == "├─ 几"
    assert lines[start + 1 : start + 8] == [
        "├─ 日",
        "└─ 京  ⿱⿱亠口小",
        "   ├─ 亠",
        "   ├─ 口",
        "   └─ 小",
        "ideo         ⿱日京",
        "ideo_finest  ⿱日⿱⿱亠口小",
    ]
    assert lines[start + 8].startswith("stroke")
    assert "の  U+306E  has no decomposition" in lines


def test_explain_prints_pieces_and_tags_of_model(run_main, request):
    model_dir = request.config.rootpath / "tests/data/release-a282ec3/transformer_mpe"
    lines = run_main(["explain", "の鬱"], f"--model_dir={model_dir}").splitlines()
    kana_row, *han_rows = map(str.split, lines[lines.index("    id  tag   piece") + 1 :])
    assert kana_row[1:] == ["<w>", "の"]
    inner_tags = [f"<{depth}>" for depth in range(1, len(han_rows) - 1)]
    assert [tag for _, tag, _ in han_rows] == ["<b>", *inner_tags, "<e>"]
    assert "".join(label.strip("…") for *_, label in han_rows) == "⿱⿻⿰木木缶⿱冖⿰鬯彡"


@pytest.mark.parametrize(
    ("name", "flags", "stdin", "message"),
    [
        ("compose", [], "ok\n{⿰日}\n".encode(), "input, line 2: {⿰日} is not the decomposition"),
        ("decompose", [], b"ok\n\xff\n", "input, line 2: the bytes are not UTF-8"),
        ("decompose", ["--level=radical"], b"", "use one of"),
        ("decompose", ["--side=target"], b"", "apply to explain"),
        ("spell", [], b"", "Expected a command"),
    ],
)
def test_main_rejects_invalid_input_in_one_line(run_main, name, flags, stdin, message):
    with pytest.raises(UserError, match=re.escape(message)) as error:
        run_main([name], *flags, stdin=stdin)
    assert "\n" not in str(error.value)


def test_explain_without_text_exits_with_status_2(run_module):
    result = run_module("subchar_tf", "explain")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
