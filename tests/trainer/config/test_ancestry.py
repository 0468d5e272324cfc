"""The records and the recipe of a job with --init_from."""

import shutil
from pathlib import Path

import pytest

from subchar_tf import UserError
from subchar_tf.job.loading import load_model_config
from tests.stored_jobs import RELEASE_DIRECTORY, read_json, update_json
from trainer.config.ancestry import find_ancestors
from trainer.config.hardware import Hardware
from trainer.config.resolution import resolve_job_config

CPU = Hardware(has_gpu=False, replica_count=1, native_precision="float32")
NEW_PAIRS = [(f"写真が{count}枚ある。", f"有{count}张照片。") for count in range(40)]

pytestmark = pytest.mark.usefixtures("working_copy")


@pytest.fixture
def working_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE_DIRECTORY, tmp_path / "release"))


def read_split(split):
    paths = (Path(f"corpus/{split}.{language}") for language in ("ja", "zh"))
    return list(zip(*(path.read_text(encoding="utf-8").splitlines() for path in paths)))


def create_job(job_dir, parent="gnmt", languages=("ja", "zh"), flags=None, **splits):
    """Saves a fine-tuning job on the pairs of `splits`, and returns its config."""
    flags = {"init_from": parent, **(flags or {})}
    for split, pairs in splits.items():
        for side, language, lines in zip(("source", "target"), languages, zip(*pairs)):
            path = f"{job_dir}-{split}.{language}"
            Path(path).write_text("\n".join(lines), encoding="utf-8")
            flags[f"{split}_{side}"] = path if split in ("dev", "test") else (path,)
    config = resolve_job_config(flags, job_dir, CPU)
    config.save()
    return config


def read_dev_pairs(config):
    return list(zip(*config.dataset.read_dev_texts()))


def test_fine_tuning_holds_out_pairs_that_no_ancestor_trained_on():
    pairs = read_split("train") + read_split("dev") + read_split("test") + NEW_PAIRS[:20]
    child = create_job("child", train=pairs, test=read_split("test"))
    [dev_pair] = read_dev_pairs(child)
    assert dev_pair in NEW_PAIRS
    assert child.dataset.pair_count == 60 + 19  # without the parent's dev set

    grandchild = create_job("grandchild", "child", train=pairs + NEW_PAIRS[20:])
    [dev_pair] = read_dev_pairs(grandchild)
    assert dev_pair in NEW_PAIRS[20:]
    assert grandchild.dataset.pair_count == 60 + 19 + 19  # nor the test set of `child`


def test_fine_tuning_in_reverse_on_the_same_corpus_uses_the_parent_dev_set():
    too_long_pair = ("山川" * 200 + "です。", "河流" * 200)
    pairs = [pair[::-1] for pair in (*read_split("train"), too_long_pair)]
    config = create_job("child", languages=("zh", "ja"), train=pairs)
    assert read_dev_pairs(config) == [pair[::-1] for pair in read_split("dev")]


@pytest.mark.slow
def test_unsupervised_fine_tuning_holds_out_unseen_sentences():
    config = create_job("child", "unmt", mono=read_split("train") + NEW_PAIRS[:20])
    for dev_texts, new_texts in zip(config.dataset.read_dev_texts(), zip(*NEW_PAIRS), strict=True):
        assert len(dev_texts) == 1
        assert dev_texts[0] in new_texts


def test_fine_tuning_drops_seen_pairs_from_an_explicit_dev_set():
    seen_pairs = read_split("train")[:3]
    with pytest.raises(UserError, match="trained on the whole dev set"):
        create_job("child", train=NEW_PAIRS, dev=seen_pairs)
    config = create_job("child", train=NEW_PAIRS, dev=seen_pairs + read_split("test"))
    assert read_dev_pairs(config) == read_split("test")


def test_fine_tuning_needs_a_dev_set_without_the_records_of_an_ancestor():
    update_json(Path("gnmt/job.json"), "flags", init_from="deleted")
    with pytest.raises(UserError, match=r"records of deleted.*\nAdd --dev_source"):
        create_job("child", train=NEW_PAIRS)


@pytest.mark.slow
def test_fine_tuning_rejects_existing_records_with_a_seen_dev_set():
    create_job("first", train=NEW_PAIRS)
    create_job("second", train=NEW_PAIRS, dev=read_split("test"))
    with pytest.raises(UserError, match="second was trained on the dev set of first/data"):
        create_job("third", "second", flags={"data_dir": "first/data"})


@pytest.mark.slow
def test_fine_tuning_rebuilds_missing_records():
    expected = create_job("child", train=read_split("train") + NEW_PAIRS).dataset.fingerprint
    shutil.rmtree("child/data")
    assert resolve_job_config({}, "child", CPU).dataset.fingerprint == expected


def test_fine_tuning_lowers_the_learning_rate_of_a_new_job_only():
    config = create_job("child", flags={"data_dir": "gnmt/data"})
    parent_rate = read_json("gnmt/job.json")["flags"]["learning_rate"]
    assert config.training.learning_rate == pytest.approx(parent_rate / 10)
    update_json(Path("child/job.json"), "flags", learning_rate=parent_rate)
    assert resolve_job_config({}, "child", CPU).training.learning_rate == parent_rate


@pytest.mark.parametrize(
    ("path", "is_found"),
    [("gnmt/export", True), ("gnmt/export/1/", True), ("unmt/export", False), ("export/1", False)],
)
def test_find_ancestors_follows_an_export_to_its_job(path, is_found):
    ancestors = find_ancestors(path, load_model_config("gnmt").vocabularies.hash)
    assert [dataset.directory for dataset in ancestors.datasets] == ["gnmt/data"] * is_found
    assert ancestors.unreachable_path == ("" if is_found else path)
