"""Reports a corpus's vocabulary, lengths and shared pieces at each granularity.

  python -m tfrecords_builder.analyze --train_source=train.ja --train_target=train.zh \\
      [--output_dir=analysis] [--json]

Every level is measured with and without merges, unless --level or --[no]merges is set.
"""

from subchar_tf.core import cli
from subchar_tf.core.errors import UserError
from subchar_tf.decomposition.settings import LEVELS
from tfrecords_builder.analysis.settings import AnalysisSettings, PoolSettings
from tfrecords_builder.flags import DATA_GROUPS, resolve_data_config
from tfrecords_builder.settings import CorpusFiles, DataConfig
from tfrecords_builder.vocabulary.settings import VocabularySettings

GROUPS = (AnalysisSettings, PoolSettings, *DATA_GROUPS)


def resolve_parallel_corpus(flags: cli.Flags) -> DataConfig:
    """Returns the `DataConfig` of `flags`, which must name a parallel corpus and no other data."""
    if unsupported := flags.keys() & {"mono_source", "mono_target", *CorpusFiles.TEACHER_FLAGS}:
        raise UserError(f"This command reads parallel text only. Remove --{min(unsupported)}.")
    config = resolve_data_config(flags)
    if not config.files.list_paths():
        raise UserError("Specify a corpus: --train_source and --train_target, or --train_file.")
    return config


def resolve_granularities(flags: cli.Flags) -> list[VocabularySettings]:
    """Returns every level without merges, then with merges, unless `flags` select a subset."""
    if "level" in flags or "target_level" in flags:
        merged = [VocabularySettings.from_flags(flags)]
    else:
        merged = [VocabularySettings.for_level(level, flags) for level in LEVELS]
    if "merges" in flags:
        return merged
    no_merges = {"merges": False, "algorithm": "bpe", "merge_scope": "character"}
    unmerged = [
        VocabularySettings.from_flags(settings.to_dict() | no_merges)
        for settings in merged
        if set(settings.levels) != {"word"}
    ]
    return [*unmerged, *merged]


def main(flags: cli.Flags) -> None:
    # Level-specific flags are applied per granularity, so they need not match the default --level.
    common_names = flags.keys() - VocabularySettings.APPLICABLE_LEVELS.keys()
    config = resolve_parallel_corpus({name: flags[name] for name in common_names})
    granularities, settings = resolve_granularities(flags), AnalysisSettings.from_flags(flags)

    from tfrecords_builder.analysis.encoding import read_filtered_pairs
    from tfrecords_builder.analysis.report import run_analysis

    pairs = read_filtered_pairs(config, PoolSettings.from_flags(flags).max_pairs)
    print(run_analysis(pairs, config.corpus.languages, granularities, settings))


if __name__ == "__main__":
    cli.run_command(main, __doc__, *GROUPS)
