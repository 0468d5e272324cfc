import collections
import itertools

import numpy as np
import pytest

from subchar_tf import UserError
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.vocabulary import EOS, PAD
from tests.micro_models import get_tokenizer
from tfrecords_builder.build import build_records
from tfrecords_builder.flags import resolve_data_config
from tfrecords_builder.shards import read_shard
from trainer.config.settings import TrainingSettings
from trainer.engine.device_input import count_positions
from trainer.engine.input_pipeline import BatchStream, Position

BATCH_TOKENS = 256

Item = collections.namedtuple("Item", "batch next_position epochs")


def read_batches(dataset, end_epoch, start=None, packed=False, pooled=False, **settings):
    """Returns each `Item` from `start` until `end_epoch` epochs are complete."""
    settings = TrainingSettings(**{"batch_tokens": BATCH_TOKENS} | settings)
    items = BatchStream(dataset, settings, packed, pooled).iterate(start or Position())
    items = itertools.takewhile(lambda item: item.epochs <= end_epoch, items)
    return [Item(item.build_batch(), *item[1:]) for item in items]


def list_sentences(items, side=0):
    ids = np.concatenate([item.batch[side][0].ravel() for item in items])
    ids = ids[ids != PAD]
    return [tuple(sentence) for sentence in np.split(ids, np.flatnonzero(ids == EOS) + 1)[:-1]]


@pytest.fixture(scope="module")
def mixed_level_dataset(corpus, tmp_path_factory):
    """Strokes on the source side and words on the target side."""
    flags = {"level": "stroke", "target_level": "word", "kana": True}
    flags["train_source"] = [f"{corpus.directory}/train.ja"]
    flags["train_target"] = [f"{corpus.directory}/train.zh"]
    return build_records(str(tmp_path_factory.mktemp("mixed") / "data"), resolve_data_config(flags))


@pytest.mark.parametrize("packed", [False, True])
def test_epoch_has_each_pair_once_within_batch_tokens(dataset, packed):
    sides = read_shard(*dataset.shards[0])[:2]
    expected = [[(*ids, EOS) for ids in np.split(x.ids, x.row_splits[1:-1])] for x in sides]
    items = read_batches(dataset, 1, packed=packed)
    actual = [list_sentences(items, side) for side in range(2)]
    assert collections.Counter(zip(*actual)) == collections.Counter(zip(*expected))
    shapes = {(item.batch.source.shape[1:], item.batch.target.shape[1:]) for item in items}
    assert max(np.prod(side) for shape in shapes for side in shape) <= BATCH_TOKENS
    assert (len(shapes) == 1) == packed


@pytest.mark.slow
def test_packing_fills_the_rows_of_a_real_corpus(shared_directory, tmp_path):
    directory = shared_directory / "corpora/ja-zh"
    flags = {
        "train_source": [f"{directory}/train.ja.gz"],
        "train_target": [f"{directory}/train.zh.gz"],
    }
    real = build_records(f"{tmp_path}/data", resolve_data_config(flags))
    items = read_batches(real, 1, packed=True, pooled=True, batch_tokens=4096, spell_out=0.1)
    source_count, target_count, position_count = np.sum(
        [count_positions(x.batch) for x in items], 0
    )
    assert source_count + target_count >= 0.94 * position_count
    assert len({item.batch.source.shape for item in items}) <= 2


def test_spell_out_with_pooling_keeps_the_batch_count_and_the_targets(dataset):
    baseline, decomposed = read_batches(dataset, 1), read_batches(dataset, 1, spell_out=0.9)
    pooled = read_batches(dataset, 1, pooled=True, spell_out=0.9)
    assert len(pooled) <= 1.1 * len(baseline) < len(decomposed)
    sources = [sorted(list_sentences(items)) for items in (pooled, decomposed, baseline)]
    assert sources[0] == sources[1] != sources[2]
    assert sorted(list_sentences(pooled, side=1)) == sorted(list_sentences(baseline, side=1))


def test_batch_order_depends_on_epoch_and_seed(dataset):
    sources = list_sentences(read_batches(dataset, 2))
    assert sources[: len(sources) // 2] != sources[len(sources) // 2 :]
    assert sources != list_sentences(read_batches(dataset, 2, seed=1))


@pytest.mark.parametrize(("epoch", "packed"), [(0, False), (0, True), (1_000_000, False)])
def test_iterate_resumes_from_any_position(dataset, epoch, packed):
    items = read_batches(dataset, epoch + 2, Position(epoch), packed)
    for index in (3, [item.epochs for item in items].index(epoch + 1)):
        resumed = read_batches(dataset, epoch + 2, items[index].next_position, packed)
        np.testing.assert_equal(resumed, items[index + 1 :])


def test_corpus_weights_set_the_sampling_fractions(corpus, dataset, tmp_path):
    flags = {}
    for side, language in (("source", "ja"), ("target", "zh")):
        flags[f"train_{side}"] = [f"{corpus.directory}/{x}.{language}" for x in ("train", "test")]
        flags[f"dev_{side}"] = f"{corpus.directory}/dev.{language}"
    combined = build_records(f"{tmp_path}/data", resolve_data_config(flags), dataset.vocabularies)
    first_corpus = set(list_sentences(read_batches(dataset, 1)))
    sources = list_sentences(read_batches(combined, 3, corpus_weights=(3, 1)))
    assert np.mean([source in first_corpus for source in sources]) == pytest.approx(0.75, abs=0.03)
    with pytest.raises(UserError, match="needs 2 numbers"):
        read_batches(combined, 1, corpus_weights=(1,))


@pytest.mark.parametrize("side", [0, 1])
def test_subword_dropout_resegments_each_epoch(mixed_level_dataset, side):
    tokenizer = get_tokenizer(mixed_level_dataset.vocabularies[side])
    texts, segmentations = [], set()
    for epoch, rate in ((0, 0), (0, 0.2), (1, 0.2)):
        settings = {"batch_tokens": 4096, "subword_dropout": rate}
        items = read_batches(mixed_level_dataset, epoch + 1, Position(epoch), **settings)
        batches = [item.batch[side] for item in items]
        for ids, tags in batches:
            ragged_ids = tf.RaggedTensor.from_tensor(ids, np.argmax(ids == EOS, 1))
            np.testing.assert_array_equal(tags, tokenizer.pad_batch(ragged_ids).tags)
        texts.append(sorted(text for ids, _ in batches for text in tokenizer.decode(ids).numpy()))
        segmentations.add(frozenset(list_sentences(items, side)))
    assert texts[0] == texts[1] == texts[2]
    assert len(segmentations) == 3


def test_subword_dropout_resumes_exactly(mixed_level_dataset):
    first, *expected = read_batches(mixed_level_dataset, 2, Position(1), subword_dropout=0.2)
    assert expected
    actual = read_batches(mixed_level_dataset, 2, first.next_position, subword_dropout=0.2)
    np.testing.assert_equal(actual, expected)
