"""Reading a grid, and planning and executing its runs."""

from pathlib import Path

import pytest

from subchar_tf import UserError
from trainer.experiment.__main__ import main
from trainer.experiment.grid import read_grid
from trainer.experiment.runs import Run, execute_runs, plan_runs
from trainer.experiment.settings import ExperimentSettings

EXPERIMENTS_DIRECTORY = Path(__file__).parents[3] / "experiments"
GRID = """
[flags]
source_lang = "ja"
target_lang = "zh"
[axes.steps]
short = { train_steps = 1 }
long = { train_steps = 200 }
[published]
long = 12.5
"""


@pytest.fixture(scope="module")
def stub_corpus(tmp_path_factory):
    """A directory with every file that the shipped grids refer to."""
    root = tmp_path_factory.mktemp("corpus")
    for directory in (root / name for name in ("", "0.5", "0.7", "0.9")):
        directory.mkdir(exist_ok=True)
        for split in ("train", "dev", "mono"):
            for language in ("ja", "zh", "en"):
                (directory / f"{split}.{language}").write_text(str(directory))
    return str(root)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("train_steps = 200", "train_stepz = 200", "long: Unknown command line flag 'train_stepz'"),
        ("train_steps = 200", "kana = true", "long: --kana .*--level=stroke"),
        ('"zh"', '"ko"', "no train.ko"),
        ("long = 12.5", "longer = 12.5", "'longer', which is not in the grid"),
        ("short =", '"../up" =', "must be an alphanumeric name"),
        ("short =", "rate0.1 =", 'needs quotes, as in "rate0.1"'),
        ("[flags]", "seeds = 3\n[flags]", "seeds is unknown or of the wrong type"),
        ("[flags]", "[flags", "not a grid"),
    ],
)
def test_main_rejects_invalid_grid_before_training(stub_corpus, tmp_path, old, new, message):
    (tmp_path / "grid.toml").write_text(GRID.replace(old, new))
    flags = {"grid": f"{tmp_path}/grid.toml", "corpus": stub_corpus}
    with pytest.raises(UserError, match=message):
        main(flags | {"experiment_dir": f"{tmp_path}/out"})
    assert not list(tmp_path.glob("out/*/seed*"))


@pytest.mark.parametrize(
    "path", sorted(EXPERIMENTS_DIRECTORY.rglob("*.toml")), ids=lambda path: path.stem
)
def test_plan_runs_accepts_shipped_grid(path, stub_corpus):
    grid = read_grid(str(path))
    grid = grid._replace(cells=[cell._replace(seeds=(0,)) for cell in grid.cells])
    runs = plan_runs(grid, ExperimentSettings(str(path), stub_corpus, "out"))
    distinct_runs = {str((run.training_arguments, run.evaluation_flags)) for run in runs}
    assert len(distinct_runs) == len(grid.cells) > 1


def test_plan_runs_shares_model_between_decoding_variants(stub_corpus):
    path = str(EXPERIMENTS_DIRECTORY / "results/reading.toml")
    runs = plan_runs(read_grid(path), ExperimentSettings(path, stub_corpus, "out"))
    assert len(runs) == 21
    assert sorted({run.directory.split("/")[2] for run in runs}) == ["char", "default"]
    assert len({run.directory for run in runs}) == 6


def test_execute_runs_reports_every_failed_subprocess(tmp_path, capsys, pytestconfig):
    environment = {"PYTHONPATH": str(pytestconfig.rootpath)}
    runs = [Run(name, str(tmp_path / name), [f"--{name}"], {}, environment) for name in "xy"]
    with pytest.raises(UserError, match=r"^2 run\(s\) failed"):
        execute_runs(runs, worker_count=2)
    log = capsys.readouterr().err
    for name in "xy":
        assert f"{name}/job exited with status 2: Unknown command line flag '{name}'" in log
