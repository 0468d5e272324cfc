import functools
import shutil
from pathlib import Path

import pytest

from subchar_tf import UserError
from tests.stored_jobs import RELEASE_DIRECTORY, copy_stored_job, read_json, update_json
from tfrecords_builder.demo import generate_corpus
from trainer.config import demo_corpus
from trainer.config.hardware import Hardware
from trainer.config.resolution import resolve_job_config
from trainer.config.settings import TrainingLimits

CPU = Hardware(has_gpu=False, replica_count=1, native_precision="float32")


@pytest.mark.parametrize("section", [None, "flags"])
def test_resolve_job_config_names_an_unknown_key_in_job_json(tmp_path, section):
    directory = copy_stored_job(tmp_path)
    update_json(directory / "job.json", section, future_option=1)
    with pytest.raises(UserError, match=r"job\.json has the unknown key 'future_option'"):
        resolve_job_config({}, str(directory), CPU)


@pytest.fixture
def small_demo(monkeypatch):
    generate_small_corpus = functools.partial(generate_corpus, train_size=50, held_out_size=5)
    monkeypatch.setattr(demo_corpus, "generate_corpus", functools.cache(generate_small_corpus))


@pytest.fixture
def job_without_data(tmp_path, monkeypatch):
    """Enters a copy of the stored jobs, and returns the name of one whose `data` is removed."""
    monkeypatch.chdir(shutil.copytree(RELEASE_DIRECTORY, tmp_path / "release"))
    shutil.rmtree("gnmt/data")
    return "gnmt"


def list_files(directory):
    return sorted(path for path in Path(directory).rglob("[!.]*") if path.is_file())


@pytest.mark.usefixtures("small_demo")
def test_resolve_job_config_shortens_the_recipe_for_the_demo_only(tmp_path):
    demo = resolve_job_config({"level": "char"}, f"{tmp_path}/demo", CPU)
    assert demo.limits == TrainingLimits(train_steps=1200)
    for language in ("ja", "zh"):
        shutil.copy(
            RELEASE_DIRECTORY / f"corpus/train.{language}", tmp_path / "demo/synthetic-corpus"
        )
    flags = demo.dataset.config.files.to_dict() | {"level": "char"}
    config = resolve_job_config(flags, f"{tmp_path}/job", CPU)
    assert config.limits == TrainingLimits(train_passes=20)
    assert not demo_corpus.is_demo(config.dataset)


@pytest.mark.usefixtures("small_demo")
def test_write_demo_corpus_keeps_an_existing_file(tmp_path):
    (path := tmp_path / "synthetic-corpus/train.ja").parent.mkdir()
    path.write_text("text")
    with pytest.raises(UserError, match=r"would overwrite .*train\.ja"):
        demo_corpus.write_demo_corpus(str(tmp_path), ("ja", "zh"), monolingual=False)
    assert path.read_text() == "text"


def test_resolve_job_config_rebuilds_missing_records(job_without_data):
    config = resolve_job_config({}, job_without_data, CPU)
    assert config.dataset.fingerprint == read_json("gnmt/job.json")["data"]
    assert not Path("gnmt/synthetic-corpus").exists()


def test_resolve_job_config_names_a_missing_corpus_file(job_without_data):
    expected_files = list_files(job_without_data)
    Path("corpus/train.ja").rename("moved.ja")
    with pytest.raises(UserError, match=r"gnmt/data has no records.*\n.*corpus/train\.ja"):
        resolve_job_config({}, job_without_data, CPU)
    assert list_files(job_without_data) == expected_files


def test_resolve_job_config_removes_records_of_a_changed_corpus(job_without_data):
    expected_files = list_files(job_without_data)
    for language in ("ja", "zh"):
        shutil.copy(f"corpus/test.{language}", f"corpus/train.{language}")
    with pytest.raises(UserError, match="now yields other records"):
        resolve_job_config({}, job_without_data, CPU)
    assert list_files(job_without_data) == expected_files
