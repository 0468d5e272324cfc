"""`trainer.task` on parallel text, from flags to an export."""

import re
import shutil

import numpy as np
import pytest

from export.verification import find_unsupported_ops
from subchar_tf import Translator, UserError
from subchar_tf.core import cli
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.job.loading import load_model, load_model_config
from subchar_tf.metrics import score_corpus
from subchar_tf.models.catalog import CATALOG
from tests.stored_jobs import read_json, update_json
from trainer import task

SOURCE_OPTIONS = "--source_factors --ngrams=2 --pooling --stride=2 --encoder_layers=2"


def test_trainer_resumes_a_run_from_a_flagfile_exactly(
    run_trainer, dataset, tmp_path, interrupt_at_step, read_last_checkpoint
):
    uninterrupted, interrupted = tmp_path / "uninterrupted", tmp_path / "interrupted"
    flags = ("--train_steps=20", "--warmup_steps=4", "--validate_every=7", "--dropout=0.2")
    run_trainer(
        *flags, f"--data_dir={dataset.directory}", f"--job_dir={uninterrupted}", "--noexport"
    )
    arguments = [f"--flagfile={uninterrupted}/flags.txt", f"--job_dir={interrupted}"]
    with interrupt_at_step(10):
        task.main(cli.parse_flags("", task.GROUPS, arguments))
    assert read_last_checkpoint(interrupted).state["step"] == 10
    task.main(cli.parse_flags("", task.GROUPS, arguments))
    assert read_last_checkpoint(interrupted) == read_last_checkpoint(uninterrupted)


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, "") for name, spec in CATALOG.items() if not spec.is_bidirectional),
        ("transformer", SOURCE_OPTIONS),
    ],
)
def test_model_trains_resumes_and_exports(
    name, options, corpus, run_trainer, tmp_path, interrupt_at_step
):
    """Uses the precision and the compiler that the trainer selects for the hardware."""
    lines = {language: corpus.read_lines(f"train.{language}")[:30] for language in ("ja", "en")}
    flags = [*corpus.format_flags("ja", "en")[2:], f"--job_dir={tmp_path}/job", *options.split()]
    for side, language in (("source", "ja"), ("target", "en")):
        (path := tmp_path / f"train.{language}").write_text("\n".join(lines[language]), "utf-8")
        flags.append(f"--train_{side}={path}")
    flags += ["--train_steps=150", "--warmup_steps=10", "--learning_rate=0.02", "--dropout=0"]
    flags += [f"--model={name}", "--decoder_layers=2", "--strategy=one_device"]
    with interrupt_at_step(140):
        run_trainer(*flags)
    run_trainer(*flags)
    assert not find_unsupported_ops(f"{tmp_path}/job/export/1")  # such as cuDNN's
    translations = Translator.load(tmp_path / "job/export").translate(lines["ja"])
    assert score_corpus(translations, lines["en"], "en")["bleu"].score > 80


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"], indirect=True)
@pytest.mark.parametrize("replica_count", [1, 2])
def test_trainer_lowers_the_loss_with_each_precision(
    run_trainer, dataset, tmp_path, precision, replica_count, request, capsys
):
    """Runs one replica without XLA, and two with it."""
    flags = ["--strategy=one_device", "--noxla"]
    if replica_count == 2:
        hardware = request.getfixturevalue("two_replicas")
        flags = [*cli.format_flagfile(hardware).split(), "--xla"]
    flags += ["--train_steps=60", "--warmup_steps=5", "--learning_rate=0.02", "--log_every=10"]
    flags += [f"--data_dir={dataset.directory}", f"--job_dir={tmp_path}/job", "--noexport"]
    run_trainer(*flags, f"--precision={precision}")
    losses = [float(loss) for loss in re.findall(r", loss ([\d.]+),", capsys.readouterr().err)]
    assert 0 < losses[-1] < 0.85 * losses[0]


def test_fine_tuning_starts_from_init_from_and_stops_early(
    run_trainer, job_dir, corpus, translator, tmp_path, read_last_checkpoint
):
    flags = [flag.replace("/train.", "/test.") for flag in corpus.format_flags()]
    flags += ["--learning_rate=1e-12", "--validate_every=1", "--patience=2", "--train_steps=50"]
    flags += [f"--init_from={job_dir}/export", "--width=64", "--noexport"]
    run_trainer(*flags, f"--job_dir={tmp_path}/tuned")
    assert read_last_checkpoint(tmp_path / "tuned").state["step"] == 2
    # The first count is of sentence boundaries, and includes those of the parent job.
    characters = load_model_config(f"{tmp_path}/tuned").bigram_counts.characters
    assert characters.counts[0] > len(corpus.read_lines("test.ja"))
    sources = corpus.read_lines("train.ja")[:10]
    assert Translator.load(tmp_path / "tuned").translate(sources) == translator.translate(sources)


@pytest.mark.slow
def test_fine_tuning_keeps_the_parent_weights_if_it_lowers_the_score(
    run_trainer, job_dir, corpus, tmp_path, capsys
):
    flags = [flag.replace("/dev.", "/test.") for flag in corpus.format_flags()]
    flags += ["--learning_rate=1", "--warmup_steps=1", "--train_steps=2", "--average_decay=0.9"]
    run_trainer(
        *flags, f"--init_from={job_dir}", "--width=64", f"--job_dir={tmp_path}", "--noexport"
    )
    log = capsys.readouterr().err
    initial_bleu, final_bleu = map(float, re.findall(r"parent's dev set ([\d.]+)", log))
    parent_state = read_json(job_dir / "checkpoints/step-00000500/state.json")
    assert final_bleu < initial_bleu == round(parent_state["best_bleu"], 2)
    assert "the best weights are --init_from's" in log
    best, store = load_model(str(tmp_path)), CheckpointStore(str(tmp_path))
    expected = load_model(str(job_dir)).model.get_named_variables()
    assert best.steps == [0]
    for weights in (best.model.get_named_variables(), store.read_moving_averages(0, expected)):
        assert all(np.array_equal(weights[name], expected[name]) for name in expected)


def test_trainer_leaves_a_finished_job_unchanged(
    run_trainer, job_dir, tmp_path, read_last_checkpoint
):
    directory = shutil.copytree(job_dir, tmp_path / "job")
    run_trainer(f"--job_dir={directory}", "--width=64")
    assert read_last_checkpoint(directory) == read_last_checkpoint(job_dir)
    assert [path.name for path in directory.glob("export/[0-9]*")] == ["1"]


def test_load_names_an_unknown_decoding_setting_of_an_export(job_dir, tmp_path):
    export_path = shutil.copytree(job_dir / "export/1", tmp_path / "export")
    update_json(export_path / "assets.extra/metadata.json", "decoding", future_option=1)
    with pytest.raises(UserError, match="unknown key 'future_option'"):
        Translator.load(export_path)


def test_load_rejects_the_reverse_direction_of_a_supervised_job(job_dir):
    with pytest.raises(UserError, match="translates ja-zh, not zh-ja"):
        Translator.load(job_dir, direction="zh-ja")


@pytest.mark.slow
def test_trainer_accesses_every_path_through_gfile(run_trainer, corpus, tmp_path, monkeypatch):
    """Python's file functions would treat a `file://` path, like `gs://`, as a relative one."""
    monkeypatch.chdir(tmp_path)
    flags = [flag.replace("=", "=file://") for flag in corpus.format_flags()]
    run_trainer(*flags, "--level=char", f"--job_dir=file://{tmp_path}/job", "--train_steps=2")
    assert Translator.load(f"file://{tmp_path}/job/export").translate(["山"]) != [""]
    assert [path.name for path in tmp_path.iterdir()] == ["job"]


@pytest.mark.slow
def test_trainer_without_a_corpus_runs_the_demo(run_trainer, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_trainer("--max_minutes=0.05", "--noexport")
    output = capsys.readouterr().out
    assert all(text in output for text in ("synthetic", "{⿰", "BLEU", "--train_source=train.ja"))
    [state_path] = tmp_path.glob("runs/demo-transformer_mpe-ja-zh/checkpoints/*/state.json")
    assert read_json(state_path)["seconds"] >= 3
