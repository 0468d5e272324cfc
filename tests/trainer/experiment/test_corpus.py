from pathlib import Path

import pytest

from subchar_tf import UserError
from subchar_tf.core import cli
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import open_corpus
from tfrecords_builder.flags import resolve_data_config
from trainer import task
from trainer.experiment.corpus import find_test_sets, find_training_files, withhold_characters
from trainer.experiment.grid import Cell, Grid
from trainer.experiment.runs import plan_runs
from trainer.experiment.settings import ExperimentSettings

PAIRS = [("山", "川")] * 100 + [("鷹山", "鹰"), ("鷹", "鸟"), ("鮪", "鱼"), ("山", "鷹")]


def test_withhold_characters_removes_them_from_both_sides():
    training_pairs, withheld_pairs = withhold_characters(PAIRS, 1)
    assert set(training_pairs) == {("山", "川"), ("鮪", "鱼")}
    assert withheld_pairs == [("鷹山", "鹰"), ("鷹", "鸟")]
    with pytest.raises(UserError, match="Only 2 characters"):
        withhold_characters(PAIRS, 3)


def test_find_test_sets_adds_withheld_pairs(tmp_path):
    languages = ("ja", "zh")
    for language, lines in zip(languages, zip(*PAIRS)):
        for split in ("train", "dev"):
            (tmp_path / f"{split}.{language}").write_text("\n".join(lines))
    settings = ExperimentSettings("grid.toml", str(tmp_path), f"{tmp_path}/out", withhold=1)
    test_sets = find_test_sets(settings, languages)
    assert list(test_sets) == ["dev", "withheld"]
    assert [Path(path).read_text() for path in test_sets["withheld"]] == ["鷹山\n", "鹰\n"]
    paths = find_training_files(settings, languages, "", is_mono=False)
    assert "鷹" not in Path(paths["train_source"]).read_text()
    assert paths["dev_source"] == f"{tmp_path}/dev.ja"
    assert Path(paths["test_source"]).read_text() == "鷹山\n鷹\n"


@pytest.mark.parametrize("scored_split", ["dev", "test"])
@pytest.mark.parametrize("model", ["transformer", "unmt"])
def test_plan_runs_excludes_scored_pairs_from_training(tmp_path, model, scored_split):
    pairs = [(f"写真が{count}枚ある。", f"有{count}张照片。") for count in range(30)]
    splits = {"train": pairs, "mono": pairs, "dev": pairs[:2], "test": pairs[2:5]}
    for split, split_pairs in splits.items():
        for language, lines in zip(("ja", "zh"), zip(*split_pairs)):
            (tmp_path / f"{split}.{language}").write_text("\n".join(lines), encoding="utf-8")
    cell = Cell(("a",), {"source_lang": "ja", "target_lang": "zh", "model": model}, (0,), None)
    settings = ExperimentSettings("grid.toml", str(tmp_path), f"{tmp_path}/out", scored_split)
    [run] = plan_runs(Grid("", [cell]), settings)
    config = resolve_data_config(cli.parse_flags("", task.GROUPS, run.training_arguments))
    with open_corpus(config, stats := FilterStats()) as corpus:
        actual = [pair for pair, _ in corpus.read_entries(stats)]
        if model == "unmt":
            actual = list(zip(*(corpus.read_sentences(side, stats) for side in range(2))))
    assert [*map(set, zip(*actual))] == [*map(set, zip(*pairs[5:]))]
