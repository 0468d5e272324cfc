"""Writes, verifies and publishes one version of an export."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import subchar_tf
from export.server_files import write_server_files, write_warmup_requests
from export.settings import ExportSettings
from export.signatures import build_servable
from export.verification import verify_export
from subchar_tf.core import files
from subchar_tf.core.backend import keras, tf, tf_text
from subchar_tf.core.directories import stage_files
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import validate_keys
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.job import export_layout
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.job.loading import is_job, load_model
from subchar_tf.job.lock import lock_directory
from subchar_tf.translator import Translator


def update_export(job_dir: str) -> tuple[str, Translator] | None:
    """Exports `job_dir` with the settings of its newest version, and returns as `export_job` does.

    Returns None if a version has the weights that those settings select.
    """
    export_dir = files.join(job_dir, "export")
    history = [
        export_layout.read_metadata(files.join(export_dir, str(version)))
        for version in export_layout.list_versions(export_dir)
    ]
    newest = history[-1] if history else {}
    # Release 0.1.0 does not record --checkpoint, but only an average has several steps.
    inferred_flags = {"checkpoint": "average"} if len(newest.get("steps", ())) > 1 else {}
    settings = ExportSettings.from_flags(inferred_flags | newest | {"job_dir": job_dir})
    steps = CheckpointStore(job_dir).select_steps(settings.checkpoint)
    if any(metadata["steps"] == steps for metadata in history):
        return None
    decoding_flags = newest.get("decoding", {})
    validate_keys(decoding_flags, DecodingSettings().to_dict(), export_dir)
    if newest.get("default_length_penalty"):  # The new weights have their own.
        del decoding_flags["length_penalty"]
    return export_job(settings, decoding_flags)


def export_job(
    settings: ExportSettings, decoding_flags: Mapping[str, Any]
) -> tuple[str, Translator]:
    """Returns the path of the new version, and the translator that it was verified against.

    `decoding_flags` overrides the default `DecodingSettings` of the job.
    """
    if not is_job(settings.job_dir):
        raise UserError(f"--job_dir={settings.job_dir} is not a job directory. Check the path.")
    loaded_model = load_model(settings.job_dir, settings.checkpoint, settings.precision)
    model_config, steps = loaded_model.model_config, loaded_model.steps
    decoding = dataclasses.replace(loaded_model.decoding, **decoding_flags)
    state = CheckpointStore(settings.job_dir).read_state(steps[-1])
    translators = [Translator(loaded_model.build_pipeline(decoding), decoding)]
    if model_config.settings.is_bidirectional:
        translators.append(translators[0].reversed())
    root, signatures = build_servable(translators)
    metadata = {
        "source_lang": model_config.language_pair.source_lang,
        "target_lang": model_config.language_pair.target_lang,
        "directions": model_config.directions,
        "level": model_config.level,
        "model": model_config.settings.model,
        "precision": settings.precision,
        "checkpoint": settings.checkpoint,
        "steps": steps,
        "dev_bleu": state["dev_bleu"] if steps == [state["validated_step"]] else None,
        "decoding": decoding.to_dict(),
        "default_length_penalty": "length_penalty" not in decoding_flags,
        "versions": {lib.__name__: lib.__version__ for lib in (subchar_tf, tf, tf_text, keras)},
    }

    export_dir = settings.export_dir or files.join(settings.job_dir, "export")
    with lock_directory(export_dir):
        version = str(export_layout.find_next_version(export_dir))
        marker = files.join(version, export_layout.GRAPH_FILE)
        with stage_files(export_dir, marker) as staging_directory:
            staged_path = files.join(staging_directory, version)
            tf.saved_model.save(root, staged_path, signatures)
            model_config.save(files.join(staged_path, export_layout.ASSETS_EXTRA))
            export_layout.write_metadata(staged_path, metadata)
            write_warmup_requests(staged_path, signatures, model_config.samples)
            verify_export(staged_path, translators, model_config.samples)
        write_server_files(export_dir)
    return files.join(export_dir, version), translators[0]
