"""Follows --init_from to the records of the jobs that a model descends from."""

import os

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.job.loading import is_job
from tfrecords_builder.corpus.ancestors import Ancestors
from tfrecords_builder.dataset import PreparedDataset
from trainer.config.job_config import read_saved_job
from trainer.config.settings import JobSettings


def _find_job_records(path: str, vocabulary_hash: str) -> tuple[PreparedDataset, str] | None:
    """Returns the records and the --init_from of the job that is, or that exported, `path`."""
    directory = os.path.dirname(path.rstrip("/"))
    job_dir = next(filter(is_job, (path, directory or ".", os.path.dirname(directory) or ".")), "")
    try:
        if not (saved := read_saved_job(job_dir) if job_dir else None):
            return None
        job = JobSettings.from_flags(saved.flags)
        dataset = PreparedDataset.find(job.data_dir or files.join(job_dir, "data"))
    except UserError:  # the weights are usable without `job.json` and the manifest
        return None
    if not dataset or dataset.fingerprint != saved.data:
        return None
    is_related = dataset.manifest.vocabulary_hash == vocabulary_hash
    has_shards = all(files.path_exists(shard_path) for shard_path, _ in dataset.shards)
    return (dataset, job.init_from) if is_related and has_shards else None


def find_ancestors(init_from: str, vocabulary_hash: str) -> Ancestors:
    """Returns the ancestors of a job that starts from `init_from`, which may be empty."""
    datasets: dict[str, PreparedDataset] = {}
    path = init_from
    # A path repeats if a job has replaced its own parent.
    while path and path not in datasets and (records := _find_job_records(path, vocabulary_hash)):
        datasets[path], path = records
    return Ancestors(list(datasets.values()), unreachable_path=path)


def find_parent_dataset(init_from: str, dataset: PreparedDataset) -> PreparedDataset | None:
    """Returns the dataset of `init_from` if it exists and has the direction of `dataset`."""
    parents = find_ancestors(init_from, dataset.manifest.vocabulary_hash).datasets[:1]
    languages = dataset.config.corpus.languages
    return next((parent for parent in parents if parent.config.corpus.languages == languages), None)


def validate_dev_set_unseen(dataset: PreparedDataset, init_from: str) -> None:
    """Raises `UserError` if `init_from` may have trained on the dev set of `dataset`."""
    ancestors, config = find_ancestors(init_from, dataset.manifest.vocabulary_hash), dataset.config
    is_unverified = ancestors.unreachable_path and not config.files.list_corpora("dev")
    if "overlap" not in config.corpus.keep and (
        is_unverified
        or any(
            len(list(ancestors.select_unseen(zip(texts), [language]))) < len(texts)
            for language, texts in zip(config.corpus.languages, dataset.read_dev_texts())
        )
    ):
        raise UserError(
            f"{init_from} {'may have been' if is_unverified else 'was'} trained on the dev set of "
            f"{dataset.directory}. Give the corpus files, and a new --data_dir or none."
        )
