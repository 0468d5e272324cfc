from unittest import mock

import pytest

from export import publish
from export.settings import ExportSettings
from subchar_tf.core import files
from subchar_tf.job import export_layout
from tests.stored_jobs import copy_stored_job


@pytest.fixture
def stored_job_dir(tmp_path):
    return str(copy_stored_job(tmp_path))


@pytest.fixture
def export_job(monkeypatch):
    monkeypatch.setattr(publish, "export_job", function := mock.Mock())
    return function


def write_version(job_dir, version, **metadata):
    export_layout.write_metadata(f"{job_dir}/export/{version}", metadata)
    files.write_file(f"{job_dir}/export/{version}/saved_model.pb", "")


@pytest.mark.parametrize(
    ("metadata", "checkpoint"),
    [
        ({"steps": [2], "checkpoint": "latest"}, "latest"),
        ({"steps": [2]}, "best"),
        ({"steps": [1, 2]}, "average"),
    ],
)
def test_update_export_keeps_the_newest_settings(stored_job_dir, export_job, metadata, checkpoint):
    write_version(stored_job_dir, 1, steps=[1], decoding={"beam_size": 8})
    write_version(stored_job_dir, 2, **metadata, precision="bfloat16", decoding={"beam_size": 1})
    publish.update_export(stored_job_dir)
    settings = ExportSettings(stored_job_dir, checkpoint=checkpoint, precision="bfloat16")
    export_job.assert_called_once_with(settings, {"beam_size": 1})


def test_update_export_counts_only_a_complete_version(stored_job_dir, export_job):
    export_layout.write_metadata(f"{stored_job_dir}/export/1", {"steps": [4]})
    publish.update_export(stored_job_dir)
    write_version(stored_job_dir, 2, steps=[4])
    assert publish.update_export(stored_job_dir) is None
    export_job.assert_called_once_with(ExportSettings(stored_job_dir), {})


@pytest.mark.parametrize(("is_default", "expected"), [(True, {}), (False, {"length_penalty": 2})])
def test_update_export_keeps_only_an_explicit_length_penalty(
    stored_job_dir, export_job, is_default, expected
):
    metadata = {"decoding": {"length_penalty": 2}, "default_length_penalty": is_default}
    write_version(stored_job_dir, 1, steps=[1], **metadata)
    publish.update_export(stored_job_dir)
    export_job.assert_called_once_with(ExportSettings(stored_job_dir), expected)
