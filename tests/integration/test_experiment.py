import contextlib
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sacrebleu

from subchar_tf import UserError
from subchar_tf.core import backend, cli
from subchar_tf.job.loading import load_model
from subchar_tf.metrics import compute_paired_p_value
from trainer import evaluate
from trainer.experiment.__main__ import main
from trainer.experiment.runs import Run

GRID = """
title = "<b>Steps</b>"
[flags]
source_lang = "ja"
target_lang = "zh"
width = 32
encoder_layers = 1
decoder_layers = 1
batch_tokens = 256
warmup_steps = 10
learning_rate = 0.01
beam_size = 1
[axes.steps]
short = { train_steps = 1 }
long = { train_steps = 200 }
[published]
long = 12.5
"""


@pytest.fixture
def flags(corpus, tmp_path):
    (tmp_path / "grid.toml").write_text(GRID, encoding="utf-8-sig", newline="\r\n")
    paths = {"grid": tmp_path / "grid.toml", "experiment_dir": tmp_path / "out"}
    return {name: str(path) for name, path in paths.items()} | {"corpus": str(corpus.directory)}


def test_experiment_writes_reports_and_reuses_results(
    flags, job_dir, corpus, tmp_path, monkeypatch, capsys
):
    def run_in_process(run, module, arguments):
        """Substitutes `job_dir` for training. The cell `short` evaluates averaged weights."""
        if module == "trainer.task":
            Path(run.directory).mkdir(parents=True)
            return Path(run.job_dir).symlink_to(job_dir)
        checkpoint = "--checkpoint=average" if run.cell_name == "short" else "--checkpoint=best"
        with contextlib.redirect_stdout(io.StringIO()) as output:
            evaluate.main(cli.parse_flags("", evaluate.GROUPS, [*arguments, checkpoint]))
        return output.getvalue()

    monkeypatch.setattr(backend, "limit_intra_op_threads", lambda: None)  # it sets os.environ
    monkeypatch.setattr(Run, "_run_module", run_in_process)
    main(flags)
    markdown = capsys.readouterr().out
    short, long = json.loads((tmp_path / "out/results.dev.json").read_text())["rows"]
    short_lines, long_lines = (
        next(tmp_path.glob(f"out/{name}/seed-0-*/dev-*.txt")).read_text().splitlines()
        for name in ("short", "long")
    )
    references = corpus.read_lines("dev.zh")
    bleu = sacrebleu.corpus_bleu(long_lines, [references], tokenize="char").score
    assert long["bleu"] == bleu != short["bleu"]
    assert (short["p_value"], long["steps"], long["published"]) == (None, 500, 12.5)
    assert long["p_value"] == compute_paired_p_value(short_lines, long_lines, references, "zh") < 1
    assert 0 < long["composed_share"] <= 1
    assert f"|`long`|{bleu:.2f}|1|" in markdown.replace(" ", "")
    assert "old_forms" in markdown
    assert markdown == (tmp_path / "out/results.dev.md").read_text()
    plot = ElementTree.parse(tmp_path / "out/results.dev.svg").getroot()
    assert "<b>Steps</b>: BLEU" in plot.itertext()

    def fail_run(*_):
        raise UserError("started")

    monkeypatch.setattr(Run, "_run_module", fail_run)
    main(flags)
    assert capsys.readouterr().out == markdown
    (tmp_path / "grid.toml").write_text(GRID.replace("200", "201"))
    with pytest.raises(UserError, match=r"^1 run\(s\) failed"):
        main(flags)


@pytest.mark.slow
def test_experiment_trains_in_parallel_subprocesses(flags, tmp_path):
    main(flags | {"parallel": 2})
    short, long = json.loads((tmp_path / "out/results.dev.json").read_text())["rows"]
    assert (short["steps"], long["steps"]) == (1, 200)
    assert long["bleu"] > short["bleu"]
    assert long["p_value"] < 0.05


def test_thesis_flagfile_disables_extensions(run_trainer, corpus, tmp_path, pytestconfig):
    flagfile = pytestconfig.rootpath / "experiments/thesis/transformer_mpe.flags"
    overrides = ("--train_steps=1", "--noexport", f"--job_dir={tmp_path}")
    run_trainer(f"--flagfile={flagfile}", *corpus.format_flags(), *overrides)
    weights = load_model(str(tmp_path)).model.get_named_variables()
    assert "pooling/gains" not in weights
    # Copy initialization would set this kernel to 0.
    assert weights["encoder_0_ffn_outer/kernel"].numpy().std() > 0.01
    assert {"--spell_out=0.0", "--algorithm=bpe"} <= {*(tmp_path / "flags.txt").read_text().split()}
