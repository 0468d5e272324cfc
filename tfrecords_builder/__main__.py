"""Builds a vocabulary and TFRecord shards from a parallel corpus.

  python -m tfrecords_builder --train_source=train.ja --train_target=train.zh \\
      --dev_source=dev.ja --dev_target=dev.zh --data_dir=data/ja-zh
  python -m tfrecords_builder --train_file=pairs.tsv --source_lang=ja --target_lang=zh \\
      --data_dir=data/ja-zh
"""

import dataclasses

from subchar_tf.core import cli
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting
from tfrecords_builder import flags
from tfrecords_builder.vocabulary.settings import UNSUPERVISED_VOCABULARY


@dataclasses.dataclass(frozen=True)
class OutputSettings(Settings):
    """Output."""

    data_dir: str = setting("", "The output directory.", required=True)


def main(explicit_flags: cli.Flags) -> None:
    config, directory = flags.resolve_data_config(explicit_flags), explicit_flags["data_dir"]
    if not config.files.list_paths():
        raise UserError("Specify a corpus: --train_source and --train_target, or --train_file.")
    if config.files.is_unsupervised():
        merged_flags = flags.apply_vocabulary_defaults(UNSUPERVISED_VOCABULARY, explicit_flags)
        config = flags.resolve_data_config(merged_flags)

    from tfrecords_builder.build import build_records
    from tfrecords_builder.dataset import PreparedDataset

    if dataset := PreparedDataset.find(directory):
        hint = "Choose another --data_dir."
        flags.validate_dataset_flags(dataset, flags.resolve_languages(explicit_flags), hint)
        log_message(f"{directory} is up to date.")
    else:
        build_records(directory, config)


if __name__ == "__main__":
    cli.run_command(main, __doc__, OutputSettings, *flags.DATA_GROUPS)
