"""Builds a data directory from a corpus, atomically."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from tqdm import tqdm

from subchar_tf.core import files
from subchar_tf.core.console import log_message
from subchar_tf.core.directories import stage_files, validate_empty
from subchar_tf.core.errors import UserError
from subchar_tf.inference.generator import LENGTH_SLACK
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.job.lock import lock_directory
from subchar_tf.tokenization.vocabulary import Vocabularies
from tfrecords_builder import dataset
from tfrecords_builder.corpus.ancestors import Ancestors
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import Corpus, open_corpus
from tfrecords_builder.corpus.shuffle_buckets import BUCKET_COUNT, Entry, take_entries
from tfrecords_builder.corpus.synthetic import add_synthetic_pairs, load_teachers
from tfrecords_builder.settings import SIDES, CorpusSettings, DataConfig
from tfrecords_builder.shards import ShardWriter
from tfrecords_builder.vocabulary.training import train_vocabularies

PAIRS_PER_SHARD = 131_072
_TRAINING_SAMPLE_CHARACTERS = 20_000_000  # for training a vocabulary or estimating length limits
_MIN_SAMPLE_CHARACTERS = 100_000  # for validating the corpus only


def _sample_entries(corpus: Corpus, settings: CorpusSettings, has_vocabulary: bool) -> list[Entry]:
    """Samples `corpus` for vocabulary training and for --max_length_deviations."""
    stats, is_used = FilterStats(), not has_vocabulary or settings.max_length_deviations is not None
    max_characters = _TRAINING_SAMPLE_CHARACTERS if is_used else _MIN_SAMPLE_CHARACTERS
    sample = take_entries(corpus.read_entries(stats), max_characters)
    stats.validate_drop_ratio("The corpus", len(sample), settings.max_dropped)
    if not sample:
        raise UserError("The corpus has too few pairs to hold out a dev set. Check the files.")
    return sample


def _write_shards(
    directory: str, corpus: Corpus, writer: ShardWriter, languages: tuple[str, str]
) -> dict[str, Any]:
    """Writes `corpus` to `directory`, and returns the `Manifest` fields that describe it."""
    shard_count = min(math.ceil(len(corpus) / PAIRS_PER_SHARD), BUCKET_COUNT)
    shards, pair_counts = {}, np.zeros(len(corpus.names), int)
    piece_counts, max_lengths, max_ratios = np.zeros(2, int), np.zeros(2, int), np.zeros(2)
    for index in tqdm(range(shard_count), "Writing shards", disable=None, leave=False):
        name = f"train-{index:05d}-of-{shard_count:05d}.tfrecord"
        entries = corpus.read_entries(writer.stats, range(index, BUCKET_COUNT, shard_count))
        metadata = writer.write_shard(files.join(directory, name), entries)
        if len(metadata):
            shards[name], lengths = len(metadata), metadata[:, :2]
            pair_counts += np.bincount(metadata[:, 2], minlength=len(pair_counts))
            piece_counts += lengths.sum(0)
            max_lengths = np.maximum(max_lengths, lengths.max(0))
            ratios = (lengths[:, ::-1] - LENGTH_SLACK) / (lengths + 1)  # [pairs, direction]
            max_ratios = np.maximum(max_ratios, np.quantile(ratios, 0.999, 0))
    max_ratios = np.maximum(2.0, 1.25 * max_ratios).round(2)
    return {
        "bitext": LanguagePairStats(*languages, *max_lengths.tolist(), *max_ratios.tolist()),
        "shards": shards,
        "checksum": writer.checksum,
        "corpus_pairs": pair_counts.tolist(),
        "pieces": dict(zip(SIDES, piece_counts.tolist())),
        "piece_limits": dict(zip(SIDES, writer.max_lengths)),
    }


def _resolve_defaults(config: DataConfig) -> DataConfig:
    """Returns `config` with its automatic --max_length and --vocab_size resolved."""
    max_length = config.corpus.max_length or (256 if config.vocabulary.merges else 1024)
    corpus = dataclasses.replace(config.corpus, max_length=max_length)
    vocab_size = config.vocabulary.resolve_vocab_size()
    vocabulary = dataclasses.replace(config.vocabulary, vocab_size=vocab_size)
    return dataclasses.replace(config, corpus=corpus, vocabulary=vocabulary)


@contextlib.contextmanager
def _stage_dataset(directory: str) -> Iterator[str]:
    with lock_directory(directory):
        validate_empty(directory, "--data_dir")
        with stage_files(directory, dataset.MANIFEST_FILE) as temporary_path:
            yield temporary_path


def build_records(
    directory: str,
    config: DataConfig,
    vocabularies: Vocabularies | None = None,
    ancestors: Ancestors | None = None,
) -> dataset.PreparedDataset:
    """Builds the dataset of `config` in `directory`. Trains `vocabularies` if they are None."""
    config, stats = _resolve_defaults(config), FilterStats()
    settings = config.corpus
    digests, teachers = dataset.compute_digests(config.files), load_teachers(config)

    with (
        _stage_dataset(directory) as temporary_path,
        open_corpus(config, stats, ancestors) as corpus,
    ):
        if (is_held_out := not corpus.dev_texts) and not config.files.is_unsupervised():
            corpus.hold_out_pairs()
        add_synthetic_pairs(corpus, teachers, config, temporary_path, stats)
        sample = _sample_entries(corpus, settings, has_vocabulary=vocabularies is not None)
        vocabularies = vocabularies or train_vocabularies(
            [pair for pair, _ in sample], config.vocabulary, settings.languages
        )
        for name, sentences in zip(dataset.DEV_FILES, corpus.dev_texts):
            files.write_file(files.join(temporary_path, name), "\n".join(sentences) + "\n")

        with ThreadPoolExecutor(1) as pool:  # compression releases the GIL; tracing uses one core
            save_future = pool.submit(vocabularies.save, temporary_path)
            writer = ShardWriter(vocabularies, settings.max_length, stats)
            save_future.result()
        if settings.max_length_deviations is not None:
            writer.limit_lengths(sample, settings.max_length_deviations)
        del sample
        shard_fields = _write_shards(temporary_path, corpus, writer, settings.languages)
        writer.bigram_counts.save(temporary_path)
        pair_count, dev_size = sum(shard_fields["corpus_pairs"]), len(corpus.dev_texts[0])
        stats.validate_drop_ratio("The corpus", pair_count, settings.max_dropped)
        manifest = dataset.Manifest(
            settings=config,
            digests=digests,
            vocabulary_hash=vocabularies.hash,
            real_sides=corpus.real_sides,
            dev_pairs=dev_size if corpus.dev_is_parallel else 0,
            dev_digests=dataset.compute_dev_digests(temporary_path),
            dropped=stats.to_dict(),
            **shard_fields,
        )
        manifest.save(files.join(temporary_path, dataset.MANIFEST_FILE))

    dev_unit = "pairs" if corpus.dev_is_parallel else "sentences"
    log_message(
        f"Built {directory}: {pair_count:,} pairs at level {config.vocabulary.level}, "
        f"{len(vocabularies.target):,} pieces, {dev_size:,} dev {dev_unit}"
        f"{' held out' if is_held_out else ''}; dropped: {stats}."
    )
    for name, count in zip(corpus.names, manifest.corpus_pairs):
        if not count:
            log_message(f"warning: no pair of {name} remains. Duplicates stay in the first corpus.")
    return dataset.PreparedDataset(directory, manifest)
