"""Rejects flags that contradict each other, the model or its records. Imports no TensorFlow."""

from subchar_tf.core.cli import Flags
from subchar_tf.core.errors import UserError
from subchar_tf.models.settings import ModelSettings
from tfrecords_builder.settings import DataConfig
from trainer.config.settings import UnsupervisedSettings


def validate_model_flags(model: ModelSettings, data: DataConfig, explicit_flags: Flags) -> None:
    if explicit_flags.get("subword_dropout") and not data.vocabulary.merges:
        raise UserError("--subword_dropout undoes merges, and --nomerges has none. Remove one.")
    if not model.is_bidirectional:
        if data.files.is_unsupervised():
            raise UserError(
                "--mono_source with --mono_target is for --model=unmt. Other models take "
                "--mono_target with --reverse_model, to back-translate it."
            )
        if unused_flags := UnsupervisedSettings.select_fields(explicit_flags):
            raise UserError(f"--{min(unused_flags)} is for --model=unmt only. Remove it.")
    elif data.files.list_paths() and not data.files.is_unsupervised():
        raise UserError(
            "--model=unmt needs --mono_source and --mono_target, and no teacher model. "
            "--train_source and --train_target are for optional parallel pairs."
        )
    elif not data.vocabulary.is_same_for_both_sides:
        raise UserError(
            "--model=unmt uses one vocabulary for both languages. "
            "Remove --nojoint_vocab, --char_map and --target_level."
        )
    elif explicit_flags.get("spell_out"):
        raise UserError("--model=unmt also generates its source language. Remove --spell_out.")
