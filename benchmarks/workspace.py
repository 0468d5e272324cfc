"""The state that all parts share: the settings, the report and a cache of artifacts."""

import dataclasses
import functools
import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.processes import REPOSITORY_ROOT, Command, build_command
from benchmarks.report import Report
from benchmarks.settings import BenchmarkSettings
from subchar_tf.core.console import log_message
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.job.export_layout import find_export
from subchar_tf.metrics import score_corpus
from tfrecords_builder.build import build_records
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import DataConfig


def read_best_state(job_dir: str) -> Any:
    """Returns the state of the best checkpoint, which serves as the cache key of its weights."""
    checkpoints = CheckpointStore(job_dir)
    return checkpoints.read_state(checkpoints.select_steps("best")[0])


def read_source_code(*packages: str) -> list[str]:
    paths = sorted(path for name in packages for path in (REPOSITORY_ROOT / name).rglob("*.py"))
    return [path.read_text("utf-8") for path in paths]


class Workspace:
    def __init__(
        self, settings: BenchmarkSettings, data_config: DataConfig, report: Report, device: str
    ) -> None:
        """`device` is the value of CUDA_VISIBLE_DEVICES for the trainers of the GPU parts."""
        self.settings, self.data_config, self.report = settings, data_config, report
        self.device_environment = {"CUDA_VISIBLE_DEVICES": device}
        self._directory = Path(settings.work_dir).absolute()

    def get_cache_path(self, name: str, key: Any) -> Path:
        """Returns a path that depends only on `name`, `key` and `data_config`."""
        content = json.dumps([self.data_config.to_dict(), key], sort_keys=True).encode()
        self._directory.mkdir(parents=True, exist_ok=True)
        return self._directory / f"{name}-{hashlib.sha256(content).hexdigest()[:8]}"

    def is_cached(self, name: str, key: Any) -> bool:
        return (self.get_cache_path(name, key) / "done").exists()

    def build_cached(self, name: str, key: Any, build: Callable[[Path], Any]) -> Path:
        """Returns a directory that `build` has populated, in this run or in an earlier one."""
        directory = self.get_cache_path(name, key)
        if not self.is_cached(name, key):
            log_message(f"Building {directory}")
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            (directory / "done").touch()
        return directory

    def prepare_dataset(self, **vocabulary_overrides: Any) -> PreparedDataset:
        vocabulary = dataclasses.replace(self.data_config.vocabulary, **vocabulary_overrides)
        config = dataclasses.replace(self.data_config, vocabulary=vocabulary)
        key = [vocabulary_overrides, read_source_code("tfrecords_builder", "subchar_tf")]
        root = self.build_cached("records", key, lambda path: build_records(f"{path}/data", config))
        dataset = PreparedDataset.find(f"{root}/data")
        assert dataset
        return dataset

    def build_export_command(self, job_dir: str, beam_size: int, directory: str | Path) -> Command:
        flags = {"job_dir": job_dir, "export_dir": directory, "beam_size": beam_size}
        # The peers decode with a length penalty of 1.
        return build_command("export", "--length_penalty=1", *self.settings.export_flags, **flags)

    def prepare_export(self, job_dir: str, beam_size: int) -> str:
        """Returns the path of a SavedModel that the current source code has exported."""
        source_code = read_source_code("subchar_tf", "export")
        key = [read_best_state(job_dir), beam_size, self.settings.export_flags, source_code]
        directory = self.build_cached(
            "export", key, lambda path: self.build_export_command(job_dir, beam_size, path).run()
        )
        return str(find_export(str(directory)))

    @functools.cached_property
    def dev_texts(self) -> list[list[str]]:
        """The sources and the references of the whole dev set."""
        return self.prepare_dataset().read_dev_texts()

    @property
    def source_sentences(self) -> list[str]:
        return self.dev_texts[0][: self.settings.sentences]

    def compute_bleu(self, translations: Sequence[str]) -> float:
        """Scores `translations` of the first dev sentences."""
        references, language = self.dev_texts[1], self.data_config.corpus.target_lang
        return score_corpus(translations, references[: len(translations)], language)["bleu"].score
