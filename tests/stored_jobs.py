"""Access to the jobs in tests/data, which a released version wrote."""

import json
import shutil
from pathlib import Path

RELEASE = "a282ec3"
RELEASE_DIRECTORY = Path(__file__).parent / "data" / f"release-{RELEASE}"


def copy_stored_job(parent_directory):
    """Returns a writable copy of the transformer_mpe job, which finished at step 4."""
    return shutil.copytree(RELEASE_DIRECTORY / "transformer_mpe", parent_directory / "job")


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def update_json(path, section, **entries):
    """Adds `entries` to the object `section` of a JSON file, or to its root if that is None."""
    content = read_json(path)
    (content[section] if section else content).update(entries)
    path.write_text(json.dumps(content), encoding="utf-8")
