"""Resolves explicit flags, a saved job and the recipe, in that priority, into a `JobConfig`."""

import dataclasses
from typing import Any

from subchar_tf.core import files
from subchar_tf.core.cli import Flags
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.core.subsampling import subsample_evenly
from subchar_tf.job.loading import is_job, load_model_config
from subchar_tf.job.model_config import ModelConfig
from subchar_tf.models.settings import ModelSettings
from subchar_tf.oov.bigram_counts import BigramCounts
from tfrecords_builder import flags as data_flags
from tfrecords_builder.build import build_records
from tfrecords_builder.corpus.ancestors import Ancestors
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import CorpusFiles
from tfrecords_builder.vocabulary.settings import VocabularySettings
from trainer.config import ancestry, demo_corpus, recipes
from trainer.config.flag_validation import validate_model_flags
from trainer.config.hardware import Hardware, resolve_device_options
from trainer.config.job_config import JobConfig, SavedJob, read_saved_job
from trainer.config.settings import HardwareSettings, JobSettings, TrainingLimits

_SAMPLE_COUNT = 32
_NEW_JOB_HINT = "Choose another --job_dir; with --init_from={} it starts from this job's weights."
_ZERO_MEANS_DEFAULT = ("batch_tokens", "learning_rate", "warmup_steps")


def resolve_job_dir(flags: Flags) -> str:
    """Returns `--job_dir`, or else a name made of the model and the languages."""
    if job_dir := flags.get("job_dir"):
        return job_dir
    prefix, languages = "", (flags.get("source_lang"), flags.get("target_lang"))
    if "data_dir" in flags and (dataset := PreparedDataset.find(flags["data_dir"])):
        languages = dataset.config.corpus.languages
    elif not CorpusFiles.from_flags(flags).list_paths():
        prefix, languages = "demo-", demo_corpus.resolve_demo_languages(flags)
    model_name = ModelSettings.from_flags(flags).model
    return files.join("runs", "{}{}-{}-{}".format(prefix, model_name, *languages))


def _load_matching_model(path: str, flags: Flags) -> ModelConfig:
    """Loads the config of the job or export at `path`. Conflicting `flags` raise `UserError`."""
    config, hint = load_model_config(path), "Remove that flag, or train in a new --job_dir."
    config.settings.validate_unchanged(flags, path, hint)
    if (level := flags.get("level", config.level)) != config.level:
        raise UserError(f"--level={level} conflicts with --level={config.level} in {path}. {hint}")
    return config


def _select_samples(dataset: PreparedDataset) -> tuple[str, ...]:
    return tuple(subsample_evenly(dataset.read_dev_texts()[0], _SAMPLE_COUNT))


def _find_dataset(
    directory: str, job: JobSettings, parent: ModelConfig | None, flags: Flags
) -> PreparedDataset | None:
    if dataset := PreparedDataset.find(directory):
        hint = f"Choose another {'--data_dir' if job.data_dir else '--job_dir'}."
        hint = _NEW_JOB_HINT.format(job.job_dir) if is_job(job.job_dir) else hint
        data_flags.validate_dataset_flags(dataset, flags, hint)
        if parent and parent.vocabularies.hash != dataset.vocabularies.hash:
            raise UserError(
                f"{directory} has another vocabulary than --init_from. "
                "Give the corpus files, and a new --data_dir or none."
            )
        if parent and parent.samples != _select_samples(dataset):  # else the parent's own dev set
            ancestry.validate_dev_set_unseen(dataset, job.init_from)
    return dataset


def _rebuild_dataset(
    directory: str, job: JobSettings, saved: SavedJob, model: ModelConfig, flags: Flags
) -> PreparedDataset:
    """Rebuilds the missing records of a saved job. Leaves none that differ from the original."""
    hint = _NEW_JOB_HINT.format(job.job_dir)
    VocabularySettings.from_flags(saved.flags).validate_unchanged(flags, job.job_dir, hint)
    config = data_flags.resolve_data_config(saved.flags | flags)
    log_message(f"{directory} has no records. Rebuilding them from the job's corpus.")
    # Release 0.1.0 built the records of a fine-tuned job without regard to its ancestors.
    candidates = [ancestry.find_ancestors(job.init_from, model.vocabularies.hash)]
    candidates += [Ancestors()] if job.init_from else []
    existing_names, causes = set(files.list_directory(directory)), []
    for ancestors in candidates:
        try:
            dataset = build_records(directory, config, model.vocabularies, ancestors)
        except UserError as error:
            causes.append(str(error).partition("\n")[0])
            continue
        if dataset.fingerprint == saved.data:
            return dataset
        causes.append(f"The corpus now yields other records than the job was trained on. {hint}")
        for name in sorted(set(files.list_directory(directory)) - existing_names):
            files.remove_path(files.join(directory, name))
    raise UserError(
        f"{directory} has no records. Restore it, or give the job's corpus files.\n{causes[0]}"
    )


def _build_dataset(
    directory: str, job: JobSettings, model: ModelSettings, parent: ModelConfig | None, flags: Flags
) -> PreparedDataset:
    if not CorpusFiles.from_flags(flags).list_paths():
        if job.data_dir or parent:
            raise UserError(f"{directory} has no records. Add --train_source and --train_target.")
        languages, is_mono = demo_corpus.resolve_demo_languages(flags), model.is_bidirectional
        flags = flags | demo_corpus.write_demo_corpus(job.job_dir, languages, monolingual=is_mono)
    if parent:
        saved_flags, flags = parent.vocabularies.source.saved_flags, {"level": parent.level} | flags
        flags = data_flags.inherit_vocabulary_flags(saved_flags, flags, job.init_from)
    else:
        defaults = recipes.RECIPES[model.spec.recipe].vocabulary
        flags = data_flags.apply_vocabulary_defaults(defaults, flags)
    vocabularies = parent.vocabularies if parent else None
    ancestors = ancestry.find_ancestors(job.init_from, parent.vocabularies.hash) if parent else None
    return build_records(directory, data_flags.resolve_data_config(flags), vocabularies, ancestors)


def _create_model_config(
    model: ModelSettings, dataset: PreparedDataset, parent: ModelConfig | None, has_gpu: bool
) -> ModelConfig:
    language_pair, counts = dataset.language_pair, [BigramCounts.load(dataset.directory)]
    if parent:
        language_pair = language_pair.merge_limits(parent.language_pair)
        counts.append(parent.bigram_counts)
    else:
        size = recipes.select_size(dataset.pair_count, has_gpu=has_gpu)
        if not model.size:
            device = "GPU" if has_gpu else "CPU"
            log_message(f"Selected --size={size} for {dataset.pair_count:,} pairs on a {device}.")
        model = model.resolve(size)
    samples = _select_samples(dataset)
    level, bigram_counts = dataset.config.vocabulary.level, BigramCounts.merge(counts)
    return ModelConfig(model, language_pair, level, dataset.vocabularies, bigram_counts, samples)


def _override(defaults: Any, flags: Flags) -> Any:
    values = defaults.select_fields(flags).items()
    values = {name: value for name, value in values if value or name not in _ZERO_MEANS_DEFAULT}
    return dataclasses.replace(defaults, **values)


def resolve_job_config(explicit_flags: Flags, job_dir: str, hardware: Hardware) -> JobConfig:
    """Builds the records if they are missing. Never alters what `job_dir` already holds."""
    saved = read_saved_job(job_dir)
    saved_flags, hint = saved.flags if saved else {}, _NEW_JOB_HINT.format(job_dir)
    flags = saved_flags | {"export": True} | explicit_flags | {"job_dir": job_dir}
    job, model_config, parent = JobSettings.from_flags(flags), None, None
    model = ModelSettings.from_flags(explicit_flags)
    if saved:
        model = (model_config := _load_matching_model(job_dir, explicit_flags)).settings
    elif job.init_from:
        model = (parent := _load_matching_model(job.init_from, explicit_flags)).settings

    validate_model_flags(model, data_flags.resolve_data_config(explicit_flags), explicit_flags)
    directory = job.data_dir or files.join(job_dir, "data")
    dataset = _find_dataset(directory, job, parent, explicit_flags)
    if not dataset and saved and model_config:
        dataset = _rebuild_dataset(directory, job, saved, model_config, explicit_flags)
    dataset = dataset or _build_dataset(directory, job, model, parent, explicit_flags)
    validate_model_flags(model, dataset.config, explicit_flags)
    if saved and saved.data != dataset.fingerprint:
        raise UserError(f"{job_dir} was trained on other data. {hint}")
    model_config = model_config or _create_model_config(model, dataset, parent, hardware.has_gpu)
    model = model_config.settings
    device = resolve_device_options(HardwareSettings.from_flags(flags), model, hardware)

    recipe = recipes.get_recipe(model, dataset)
    if demo_corpus.is_demo(dataset):
        recipe = demo_corpus.shorten_recipe(recipe)
    elif hardware.has_gpu:
        recipe = recipes.scale_for_gpu(recipe, model.size or "", dataset)
    if job.init_from:
        recipe = recipes.scale_for_fine_tuning(recipe)
    training = _override(recipe.training, flags)
    if saved:
        optimizer = {"optimizer": training.optimizer}
        _override(recipe.training, saved_flags).validate_unchanged(optimizer, job_dir, hint)
    tokens_per_update = training.batch_tokens * training.accumulate * hardware.replica_count
    candidates = [TrainingLimits.from_flags(source) for source in (explicit_flags, saved_flags)]
    candidates += [recipe.limits, recipes.compute_default_limits(dataset, tokens_per_update)]
    limits = next(limits for limits in candidates if limits != TrainingLimits())
    monitoring, unsupervised = (
        _override(x, flags) for x in (recipe.monitoring, recipe.unsupervised)
    )
    return JobConfig(job, dataset, model_config, device, training, limits, monitoring, unsupervised)
