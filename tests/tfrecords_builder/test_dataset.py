import json
import shutil
from pathlib import Path

import pytest

from subchar_tf.core.errors import UserError
from tfrecords_builder.dataset import MANIFEST_FILE, Manifest, PreparedDataset

RELEASE_MANIFEST = min((Path(__file__).parents[1] / "data").rglob(MANIFEST_FILE))


def test_manifest_round_trip_preserves_bytes(tmp_path):
    Manifest.load(str(RELEASE_MANIFEST)).save(str(tmp_path / MANIFEST_FILE))
    assert (tmp_path / MANIFEST_FILE).read_bytes() == RELEASE_MANIFEST.read_bytes()


@pytest.mark.parametrize("section", [None, "settings", "bitext"])
def test_find_rejects_unknown_key(tmp_path, section):
    manifest = json.loads(RELEASE_MANIFEST.read_bytes())
    (manifest[section] if section else manifest)["new_key"] = 1
    (tmp_path / MANIFEST_FILE).write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"manifest.json has the unknown key 'new_key'"):
        PreparedDataset.find(str(tmp_path))


def test_find_returns_none_without_manifest(tmp_path):
    assert PreparedDataset.find(str(tmp_path)) is None


def test_read_dev_texts_detects_a_missing_line_in_a_release_directory(tmp_path):
    directory = shutil.copytree(RELEASE_MANIFEST.parent, tmp_path / "data")
    path = directory / "dev.source.txt"
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    with pytest.raises(UserError, match=r"dev\.source\.txt has changed"):
        PreparedDataset.find(str(directory)).read_dev_texts()
