import json
import subprocess
import sys
import threading

import pytest

from subchar_tf import UserError
from subchar_tf.core import backend, cli
from trainer import translate
from trainer.config.model_selection import ModelSelection


@pytest.fixture
def run_translate(translator, tmp_path, monkeypatch):
    """`run_translate(text, *flags)` calls `main` on the shared, already traced `translator`."""
    monkeypatch.setattr(ModelSelection, "load_translator", lambda *_: translator)
    monkeypatch.setattr(backend, "limit_intra_op_threads", lambda: None)  # it sets os.environ

    def run_main(text, *flags):
        (tmp_path / "input").write_bytes(text.encode())
        with open(tmp_path / "input") as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            try:
                translate.main(cli.parse_flags("", translate.GROUPS, ["--model_dir=job", *flags]))
            finally:
                # Otherwise the reader thread could read from a reused file descriptor.
                for thread in threading.enumerate():
                    if "enqueue_lines" in thread.name:
                        thread.join()

    return run_main


def test_translate_preserves_lines_and_order(run_translate, translator, corpus, capsys):
    sources = corpus.read_lines("train.ja")[:30]
    edge_cases = ["甲\u2028乙\v\f", "丙\u0085丁\u2029戊", "", "あ" * 20_001]
    with pytest.raises(UserError, match=r"^1 line\(s\) were too long"):
        run_translate("\ufeff" + "\r\n".join([*edge_cases, *sources]))
    output, log = capsys.readouterr()
    lines = output.split("\n")
    assert lines[2:] == ["", "", *translator.translate(sources), ""]
    assert all(lines[:2])
    assert "line 4: too_long" in log


def test_translate_splits_cr_terminated_lines(run_translate, translator, corpus, capsys):
    sources = corpus.read_lines("train.ja")[:3]
    run_translate("\r".join(sources) + "\r")
    assert capsys.readouterr().out.splitlines() == translator.translate(sources)


def test_translate_prints_json(run_translate, translator, capsys):
    run_translate("猫がいます。\n", "--json")
    text, score, status = translator.n_best(["猫がいます。"])[0][0]
    expected = {"translation": text, "score": score, "status": status}
    assert json.loads(capsys.readouterr().out) == expected


def test_translate_scores_target_file(run_translate, translator, corpus, capsys):
    sources, flag = corpus.read_lines("test.ja"), f"--score_target={corpus.directory}/test.zh"
    run_translate("\n".join(sources), flag)
    expected = [result.score for result in translator.score(sources, corpus.read_lines("test.zh"))]
    assert list(map(float, capsys.readouterr().out.split())) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UserError, match="has more lines"):
        run_translate("\n".join(sources[1:]), flag)
    with pytest.raises(UserError, match="has fewer lines"):
        run_translate("\n".join(sources * 2), flag)


def test_translate_process_streams_results_and_reports_invalid_utf8(
    job_dir, translator, pytestconfig
):
    flags = [f"--model_dir={job_dir}/export/1", "--n_best=2"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    arguments = [sys.executable, "-m", "trainer.translate", *flags]
    with subprocess.Popen(arguments, cwd=pytestconfig.rootpath, **pipes) as process:
        process.stdin.write("猫がいます。\n".encode())
        process.stdin.flush()
        rows = json.loads(process.stdout.readline())
        _, log = process.communicate(b"\xff\n")
    assert [tuple(row.values()) for row in rows] == translator.n_best(["猫がいます。"])[0][:2]
    [line] = log.decode().splitlines()
    assert "line 2: " in line and "UTF-8" in line
    assert process.returncode == 2
