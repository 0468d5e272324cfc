"""Whole jobs in directories that hold users' files, or whose names have special characters."""

import shutil
from pathlib import Path

import pytest

from export import __main__ as export_command
from export.serve.servable import Servable
from subchar_tf import Translator
from subchar_tf.core import files
from tests.stored_jobs import read_json


@pytest.mark.slow
def test_job_trains_exports_and_serves_under_special_characters(run_trainer, corpus, tmp_path):
    directory = shutil.copytree(corpus.directory, tmp_path / "a, b [1] #c")
    user_paths = [directory / "news.partial-2024.ja", directory / "crawl.partial-backup/a"]
    for path in user_paths:
        files.write_file(str(path), "user data")
    flags = [flag.replace(str(corpus.directory), str(directory)) for flag in corpus.format_flags()]
    run_trainer(*flags, f"--job_dir={directory}", "--level=char", "--train_steps=2", "--noexport")
    export_command.main({"job_dir": str(directory), "beam_size": 1, "checkpoint": "latest"})
    (leftover_path := Path(files.create_temporary_path(f"{directory}/export"))).mkdir()

    run_trainer(f"--flagfile={directory}/flags.txt", "--train_steps=4", "--export")
    metadata = read_json(directory / "export/2/assets.extra/metadata.json")
    assert (metadata["steps"], metadata["decoding"]["beam_size"]) == ([4], 1)
    outputs = Servable(str(directory)).predict("serving_default", {"text": ["山".encode()]})
    assert outputs["translation"] == Translator.load(directory / "export").translate(["山"])
    assert [path.read_text() for path in user_paths] == ["user data"] * 2
    assert not leftover_path.exists()
