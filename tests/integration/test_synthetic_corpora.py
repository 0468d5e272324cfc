"""Distillation and back-translation with a trained model."""

import pytest

from subchar_tf import Translator, UserError
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer
from tfrecords_builder.build import build_records
from tfrecords_builder.flags import resolve_data_config, validate_dataset_flags
from tfrecords_builder.shards import read_shard


def build_dataset(directory, corpus, source_lang, target_lang, **flags):
    """Builds a character-level dataset from the test split of `corpus`."""
    flags["train_source"] = [f"{corpus.directory}/test.{source_lang}"]
    flags["train_target"] = [f"{corpus.directory}/test.{target_lang}"]
    return build_records(str(directory / "data"), resolve_data_config(flags | {"level": "char"}))


def decode_records(dataset):
    """Returns (corpus index, source, target) for each record of `dataset`."""
    shard, tokenizer = read_shard(*dataset.shards[0]), Tokenizer(dataset.vocabularies.target)
    sides = (tf.RaggedTensor.from_row_splits(side.ids, side.row_splits) for side in shard[:2])
    texts = ([text.decode() for text in tokenizer.decode(ids.to_tensor()).numpy()] for ids in sides)
    return list(zip(shard.corpus_indices.tolist(), *texts))


def test_distillation_replaces_training_targets_only(job_dir, corpus, tmp_path):
    flags = {"distill_from": str(job_dir), "mono_source": [f"{corpus.directory}/dev.ja"]}
    dataset = build_dataset(tmp_path, corpus, "ja", "zh", teacher_beam_size=1, **flags)
    corpus_indices, sources, targets = zip(*decode_records(dataset))
    assert list(targets) == Translator.load(job_dir, beam_size=1).translate(sources)
    assert [corpus_indices.count(0), corpus_indices.count(1)] == [19, 20]
    [dev_pair] = zip(*dataset.read_dev_texts())
    assert dev_pair in zip(corpus.read_lines("test.ja"), corpus.read_lines("test.zh"))
    assert dev_pair[0] not in sources
    with pytest.raises(UserError, match="--teacher_beam_size=2 conflicts with"):
        validate_dataset_flags(dataset, {"teacher_beam_size": 2}, "")


def test_distillation_rejects_model_of_other_direction(job_dir, corpus, tmp_path):
    with pytest.raises(UserError, match=r"--distill_from needs a zh-ja model, but .* is ja-zh"):
        build_dataset(tmp_path, corpus, "zh", "ja", distill_from=str(job_dir))
    assert not list(tmp_path.iterdir())


def test_back_translation_adds_corpus_with_real_targets(
    job_dir, corpus, translator, run_trainer, tmp_path
):
    flags = {"reverse_model": str(job_dir), "mono_target": [f"{corpus.directory}/dev.ja"]}
    dataset = build_dataset(tmp_path, corpus, "zh", "ja", **flags)
    actual = {target: source for index, source, target in decode_records(dataset) if index}
    assert actual == dict(
        zip(corpus.read_lines("dev.ja"), translator.translate(corpus.read_lines("dev.ja")))
    )
    assert dataset.manifest.real_sides == ["both", "target"]

    train_flags = ("--model=gnmt", "--train_steps=2", "--corpus_weights=2,1", "--noexport")
    run_trainer(f"--data_dir={tmp_path}/data", f"--job_dir={tmp_path}/job", *train_flags)
    assert Translator.load(tmp_path / "job").target_lang == "ja"
