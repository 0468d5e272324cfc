import shutil
from pathlib import Path

import pytest

from subchar_tf import UserError
from subchar_tf.core import files
from subchar_tf.core.directories import roll_back_writes, stage_files
from tests.fake_object_store import rename_by_object

USER_FILES = {"news.partial-2024.ja", "crawl.partial-backup/a", ".notes.partial-20240101"}


def list_files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def write_files(directory, names):
    for name in names:
        files.write_file(f"{directory}/{name}", name)


@pytest.mark.parametrize(
    ("marker", "other_names"),
    [
        ("manifest.json", {"dev.source.txt", "train.tfrecord"}),
        ("1/saved_model.pb", {"1/assets.extra/metadata.json", "1/variables/variables.index"}),
    ],
)
def test_stage_files_is_all_or_nothing_after_a_kill_at_any_point(
    tmp_path, monkeypatch, marker, other_names
):
    directory, snapshots = tmp_path / "output", []
    write_files(directory, USER_FILES)
    complete_names = {marker, *other_names, *USER_FILES}

    def take_snapshot():
        snapshots.append(shutil.copytree(directory, tmp_path / str(len(snapshots))))

    rename_by_object(monkeypatch, take_snapshot)
    with stage_files(str(directory), marker) as staging_directory:
        write_files(staging_directory, [marker, *other_names])
    assert list_files(directory) == complete_names
    assert any(
        list_files(path) & other_names and not (path / marker).exists() for path in snapshots
    )
    for path in snapshots:
        expected_names = complete_names if (path / marker).exists() else USER_FILES
        roll_back_writes(str(path))
        assert list_files(path) == expected_names


def test_stage_files_rejects_a_name_that_exists(tmp_path):
    write_files(tmp_path, ["shard"])
    with (
        pytest.raises(UserError, match="shard exists already"),
        stage_files(str(tmp_path), "marker") as staging_directory,
    ):
        for name in ("marker", "shard"):
            Path(staging_directory, name).touch()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"shard": "shard"}
