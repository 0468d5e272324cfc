"""The resolved configuration of a job, and its files `job.json` and `flags.txt`."""

import dataclasses
from typing import Any, NamedTuple

from subchar_tf.core import cli, files
from subchar_tf.core.directories import stage_files, validate_names_unused
from subchar_tf.core.settings import parse_saved, validate_keys
from subchar_tf.job.loading import is_job
from subchar_tf.job.model_config import MODEL_CONFIG_FILE, ModelConfig
from subchar_tf.models.settings import ModelSettings
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.flags import DATA_GROUPS
from trainer.config import settings
from trainer.config.hardware import DeviceOptions

FORMAT_VERSION = 1
_JOB_FILE = "job.json"
_FLAGS_FILE = "flags.txt"
_JOB_ENTRIES = (
    *(_JOB_FILE, _FLAGS_FILE, MODEL_CONFIG_FILE),
    *("vocabulary.npz", "vocabulary.target.npz", "neighbours.npz"),
    *("checkpoints", "tensorboard", "export", "saved_model.pb"),
)


@dataclasses.dataclass(frozen=True)
class JobConfig:
    job: settings.JobSettings
    dataset: PreparedDataset
    model: ModelConfig
    device: DeviceOptions
    training: settings.TrainingSettings
    limits: settings.TrainingLimits
    monitoring: settings.MonitoringSettings
    unsupervised: settings.UnsupervisedSettings

    def list_hyperparameters(self) -> dict[str, Any]:
        """Returns the value of every flag that determines the trained weights."""
        values = self.dataset.config.to_dict() | {"init_from": self.job.init_from}
        for group in (self.model.settings, self.limits, self.training):
            values |= group.to_dict()
        return values | (
            self.unsupervised.to_dict() if self.model.settings.is_bidirectional else {}
        )

    def _save_flags(self, directory: str) -> None:
        flags = self.list_hyperparameters() | self.monitoring.to_dict() | self.job.to_dict()
        saved = SavedJob(self.dataset.fingerprint, flags)
        files.write_json(files.join(directory, _JOB_FILE), FORMAT_VERSION, saved._asdict())
        files.write_file(files.join(directory, _FLAGS_FILE), cli.format_flagfile(flags))

    def save(self) -> None:
        """Creates the job or updates its flags. The caller must hold the job directory's lock."""
        if is_job(job_dir := self.job.job_dir):
            self._save_flags(job_dir)
            return
        with stage_files(job_dir, MODEL_CONFIG_FILE) as staging_directory:
            self._save_flags(staging_directory)
            self.model.save(staging_directory)


class SavedJob(NamedTuple):
    data: str  # the fingerprint of the dataset
    flags: cli.Flags


def read_saved_job(job_dir: str) -> SavedJob | None:
    """Returns what the job in `job_dir` last ran with, or None if it is a new job."""
    path = files.join(job_dir, _JOB_FILE)
    if not (is_job(job_dir) and files.path_exists(path)):
        validate_names_unused(job_dir, _JOB_ENTRIES, "Choose another --job_dir.")
        return None
    saved = parse_saved(SavedJob, files.read_json(path, FORMAT_VERSION), path)
    groups = (*DATA_GROUPS, ModelSettings, *settings.JOB_GROUPS)
    validate_keys(saved.flags, [name for x in groups for name in x.__dataclass_fields__], path)
    return saved
