"""Trains a translator, from raw text to a SavedModel. The same command again resumes.

  python -m trainer.task --model=transformer_mpe --job_dir=runs/ja-zh \\
      --train_source=train.ja --train_target=train.zh --dev_source=dev.ja --dev_target=dev.zh
  python -m trainer.task --model=unmt --mono_source=text.ja --mono_target=text.zh

Without a corpus it runs a short demo on synthetic sentences.
"""

import functools

from subchar_tf.core import cli
from subchar_tf.models.settings import ModelSettings
from tfrecords_builder.flags import DATA_GROUPS, resolve_data_config, resolve_languages
from trainer.config.flag_validation import validate_model_flags
from trainer.config.settings import JOB_GROUPS, HardwareSettings

GROUPS = (JOB_GROUPS[0], *DATA_GROUPS, ModelSettings, *JOB_GROUPS[1:], HardwareSettings)


def validate_flags(explicit_flags: cli.Flags) -> None:
    """Raises `UserError` for contradictory flags, without importing TensorFlow."""
    for group in GROUPS:
        group.from_flags(explicit_flags)
    data_config = resolve_data_config(explicit_flags)
    if "model" in explicit_flags:
        # Until the corpus determines the size, use the deepest, which is the most permissive.
        model = ModelSettings.from_flags(explicit_flags).resolve("base")
        validate_model_flags(model, data_config, explicit_flags)


def main(explicit_flags: cli.Flags) -> None:
    validate_flags(explicit_flags)

    from trainer.config.resolution import resolve_job_config, resolve_job_dir
    from trainer.job_runner import run_job

    job_dir = resolve_job_dir(explicit_flags := resolve_languages(explicit_flags))
    resolve_config = functools.partial(resolve_job_config, explicit_flags, job_dir)
    run_job(job_dir, HardwareSettings.from_flags(explicit_flags), resolve_config)


if __name__ == "__main__":
    cli.run_command(main, __doc__, *GROUPS)
