"""Samples pairs so that a target fraction of their tokens occurs in both languages.

python -m tfrecords_builder.sample --train_source=train.ja --train_target=train.zh \\
    --level=word --sharing_rate=0.5 --output_dir=samples/0.5
"""

from subchar_tf.core import cli
from tfrecords_builder.analysis.settings import PoolSettings, SharingSampleSettings
from tfrecords_builder.analyze import resolve_parallel_corpus
from tfrecords_builder.flags import DATA_GROUPS

GROUPS = (SharingSampleSettings, PoolSettings, *DATA_GROUPS)


def main(flags: cli.Flags) -> None:
    config, settings = resolve_parallel_corpus(flags), SharingSampleSettings.from_flags(flags)

    from tfrecords_builder.analysis.sharing import write_sample

    print(write_sample(config, PoolSettings.from_flags(flags).max_pairs, settings))


if __name__ == "__main__":
    cli.run_command(main, __doc__, *GROUPS)
