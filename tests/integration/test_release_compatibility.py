"""Jobs, data directories and exports written by release a282ec3 keep working."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from subchar_tf import Translator
from subchar_tf.core import cli
from tests.stored_jobs import RELEASE, RELEASE_DIRECTORY, read_json
from trainer import task

MODEL_NAMES = ("transformer_mpe", "gnmt", "unmt")


def parametrize_models(quick_names):
    """Runs a test for every stored job. Those outside `quick_names` are marked slow."""
    marks = {name: () if name in quick_names else pytest.mark.slow for name in MODEL_NAMES}
    return pytest.mark.parametrize("model_name", [pytest.param(x, marks=marks[x]) for x in marks])


@pytest.fixture(autouse=True)
def working_copy(tmp_path, monkeypatch):
    """Enters a copy of the stored jobs, whose flags hold relative paths."""
    monkeypatch.chdir(shutil.copytree(RELEASE_DIRECTORY, tmp_path / "release"))


def run_main(*arguments):
    task.main(cli.parse_flags("", task.GROUPS, [*arguments, "--precision=float32"]))


def read_lines(path):
    return Path(path).read_text(encoding="utf-8").splitlines()


def load_translator(model_directory, **options):
    """Loads with the release's default for `guess`, which the stored scores were computed with."""
    return Translator.load(model_directory, guess="components", **options)


def assert_release_scores(translator, model_name, tolerance=1e-4):
    expected = [json.loads(line)["score"] for line in read_lines(f"{model_name}.scores.jsonl")]
    results = translator.score(read_lines("corpus/test.ja"), read_lines("corpus/test.zh"))
    assert [result.score for result in results] == pytest.approx(expected, abs=tolerance)


def assert_release_outputs(translator, model_name):
    assert_release_scores(translator, model_name)
    lines = read_lines(f"{model_name}.translations.jsonl")
    expected = [json.loads(line)["translation"] for line in lines]
    assert translator.translate(read_lines("corpus/test.ja")) == expected


def assert_fine_tuning_inherits_weights(parent_directory, model_name):
    prefix = "mono" if model_name == "unmt" else "train"
    run_main(
        f"--init_from={parent_directory}",
        f"--{prefix}_source=corpus/train.ja",
        f"--{prefix}_target=corpus/train.zh",
        *("--job_dir=tuned", "--train_steps=1", "--learning_rate=1e-12", "--noexport"),
    )
    assert_release_scores(load_translator("tuned", checkpoint="latest"), model_name)


@parametrize_models(MODEL_NAMES)
def test_stored_job_loads_with_the_release_scores(model_name):
    assert_release_scores(load_translator(model_name), model_name)


@parametrize_models(["transformer_mpe"])
def test_stored_job_exports_with_the_release_outputs(model_name):
    """Publishing verifies that the SavedModel translates like the checkpoint."""
    run_main(f"--job_dir={model_name}", "--export")
    assert_release_outputs(load_translator(f"{model_name}/export"), model_name)


@parametrize_models(MODEL_NAMES)
def test_stored_job_resumes(model_name):
    run_main(f"--job_dir={model_name}", "--train_steps=6", "--noexport")
    state = read_json(f"{model_name}/checkpoints/step-00000006/state.json")
    assert (state["optimizer"]["updates"], state["position"]) == (6, [0, 0, 6])
    # Two updates on the stored weights and moments change the scores little.
    assert_release_scores(load_translator(model_name, checkpoint="latest"), model_name, 0.1)


@parametrize_models(["transformer_mpe"])
def test_stored_job_serves_as_init_from(model_name):
    assert_fine_tuning_inherits_weights(model_name, model_name)


@parametrize_models(["transformer_mpe"])
def test_stored_flagfile_repeats_the_run(model_name):
    run_main(f"--flagfile={model_name}/flags.txt", "--job_dir=repeated")
    expected_flags = read_json(f"{model_name}/job.json")["flags"] | {"job_dir": "repeated"}
    assert expected_flags.items() <= read_json("repeated/job.json")["flags"].items()
    assert_release_scores(load_translator("repeated"), model_name, tolerance=1e-3)


@parametrize_models([])
def test_release_export_loads_and_serves_as_init_from(model_name, tmp_path, pytestconfig):
    """An export is too large to store, so the release's own code writes it here."""
    archive = tmp_path / "release.tar"
    command = ["git", "archive", f"--output={archive}", RELEASE]
    if subprocess.run(command, cwd=pytestconfig.rootpath).returncode:
        pytest.skip(f"needs commit {RELEASE} in the git history")
    shutil.unpack_archive(archive, tmp_path / "source")
    command = [sys.executable, "-m", "export", f"--job_dir={Path(model_name).absolute()}"]
    subprocess.run(command, cwd=tmp_path / "source", check=True)
    assert_release_outputs(Translator.load(f"{model_name}/export"), model_name)
    assert_fine_tuning_inherits_weights(f"{model_name}/export", model_name)
