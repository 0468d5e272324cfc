"""The trainer's command, where it stops before the first update."""

import subprocess
import sys

import pytest

from subchar_tf import UserError
from subchar_tf.core import cli
from subchar_tf.job.lock import lock_directory
from tests.stored_jobs import copy_stored_job, update_json
from trainer import task

MONOLINGUAL = "--mono_source=a.ja --mono_target=b.zh"
PARALLEL = "--train_source=a.ja --train_target=b.zh"


def run_main(*arguments):
    task.main(cli.parse_flags("", task.GROUPS, arguments))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model=unmt --spell_out=0.1", "Remove --spell_out"),
        ("--model=gnmt --size=tiny --stride=2", "--encoder_layers=2"),
        ("--model=transformer_mpe --subword_dropout=0.1 --nomerges", "--nomerges has none"),
        (f"{PARALLEL} --subword_dropout=0.1 --nomerges", "--nomerges has none"),
        (f"--model=unmt {PARALLEL}", "needs --mono_source and --mono_target"),
        ("--model=unmt --mono_source=a.ja", "--mono_target"),
        (f"--model=unmt {MONOLINGUAL} --nojoint_vocab", "one vocabulary"),
        (f"--model=unmt {MONOLINGUAL} --decoder_layers=1 --private_layers=2", "1 --private_layers"),
        (f"--model=unmt {MONOLINGUAL} --size=fast", "has the sizes tiny, small, base"),
        (MONOLINGUAL, "is for --model=unmt"),
        (f"{PARALLEL} --noise_drop=0.2", "--noise_drop is for --model=unmt"),
        (f"{PARALLEL} --mono_target=c.zh", "--reverse_model"),
    ],
)
def test_main_rejects_conflicting_flags_before_building_records(tmp_path, flags, message):
    with pytest.raises(UserError, match=message):
        run_main(*flags.split(), f"--job_dir={tmp_path}/job")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model=gnmt", "with --model=transformer_mpe"),
        ("--level=stroke", "with --level=ideo_finest"),
        ("--vocab_size=5000", "with --vocab_size=4000"),
        ("--optimizer=adam", "with --optimizer=muon"),
        ("--train_source={corpus}/test.ja --train_target={corpus}/test.zh", "--init_from"),
    ],
)
def test_main_rejects_flags_that_conflict_with_the_saved_job(corpus, tmp_path, flags, message):
    directory = copy_stored_job(tmp_path)
    expected_files = read_files(directory)
    with pytest.raises(UserError, match=message):
        run_main(f"--job_dir={directory}", *flags.format(corpus=corpus.directory).split())
    assert read_files(directory) == expected_files


@pytest.mark.parametrize("section", [None, "optimizer"])
def test_main_names_an_unknown_key_in_state_json(tmp_path, section):
    directory = copy_stored_job(tmp_path)
    update_json(directory / "checkpoints/step-00000004/state.json", section, future_option=1)
    with pytest.raises(UserError, match=r"checkpoints.* has the unknown key 'future_option'"):
        run_main(f"--job_dir={directory}")


def test_main_rejects_a_locked_job_dir(dataset, tmp_path):
    with lock_directory(f"{tmp_path}/job"), pytest.raises(UserError, match="Another trainer"):
        run_main(f"--data_dir={dataset.directory}", f"--job_dir={tmp_path}/job")


@pytest.mark.parametrize(
    "name", ["flags.txt", "job.json", "model.json", "vocabulary.npz", "tensorboard/checkpoint"]
)
def test_main_rejects_a_job_dir_with_a_colliding_name(dataset, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"user data")
    with pytest.raises(UserError, match=r"would be overwritten\. Choose another --job_dir"):
        run_main(f"--data_dir={dataset.directory}", f"--job_dir={tmp_path}")
    assert read_files(tmp_path) == {tmp_path / name: b"user data"}


def test_main_rejects_an_unknown_scheme():
    with pytest.raises(UserError, match=r"scheme 'unknown' not implemented.*Use a local path"):
        run_main("--job_dir=unknown://bucket/job")


def test_command_reports_a_missing_file_and_creates_nothing(run_module, tmp_path):
    flags = (f"--train_source={tmp_path}/a.ja", f"--train_target={tmp_path}/a.zh")
    result = run_module("trainer.task", *flags, f"--job_dir={tmp_path}/job")
    [line] = result.stderr.decode().splitlines()
    assert result.returncode == 2
    assert "a.ja" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--modle=gnmt", "Did you mean: model"),
        ("--size=huge", "tiny, small, fast, base"),
        ("--train_steps=-1", "at least 0"),
        ("--learning_rate=nan", "at least 0"),
        ("--model=transformer --mpe", "contradicts"),
        ("--model=gnmt --width=30", "multiple of 8"),
        ("--train_source=a.ja", "--train_target"),
        ("--source_lang=ko", "ja, zh, en"),
        ("train.ja", "--name=value"),
    ],
)
def test_command_reports_an_invalid_flag_in_one_line(run_module, flags, message):
    result = run_module("trainer.task", *flags.split())
    [line] = result.stderr.decode().splitlines()
    assert (result.returncode, result.stdout) == (2, b"")
    assert message in line


@pytest.mark.parametrize(
    "module",
    [
        "trainer.task",
        "trainer.translate",
        "trainer.evaluate",
        "trainer.experiment",
        "tfrecords_builder",
        "export",
    ],
)
def test_help_does_not_import_tensorflow(module, pytestconfig):
    arguments = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    result = subprocess.run(arguments, capture_output=True, cwd=pytestconfig.rootpath, check=True)
    assert f"python -m {module}".encode() in result.stdout
    assert b"tensorflow" not in result.stderr
