import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.subword_regularization import (
    PieceSplitter,
    is_decomposable,
    is_merged,
    is_multi_character,
)
from subchar_tf.tokenization.vocabulary import Kind

OPTIONS = [
    {"level": "stroke"},
    {"level": "word"},
    {"level": "ideo_finest", "merge_scope": "phrase", "algorithm": "unigram"},
]


@pytest.fixture(params=OPTIONS, ids=lambda options: options["level"])
def encoded(request, build_vocabulary, corpus):
    vocabulary, tokenizer = build_vocabulary(**request.param)
    texts = [
        line for code in ("ja", "zh", "en") for line in corpus.read_lines(f"train.{code}")[:100]
    ]
    return vocabulary, tokenizer, tokenizer.encode(tf.constant([*texts, "", "𠮷😀"]))


def split_pieces(vocabulary, ids, probability, can_split=is_merged, max_length=10_000):
    values, row_splits = PieceSplitter(vocabulary, can_split)(
        ids.values.numpy(),
        ids.row_splits.numpy(),
        probability,
        max_length,
        np.random.default_rng(0),
    )
    return tf.RaggedTensor.from_row_splits(values, row_splits)


def decode_rows(tokenizer, ids):
    return tokenizer.decode(ids.to_tensor()).numpy().tolist()


def test_piece_splitter_preserves_text(encoded):
    vocabulary, tokenizer, ids = encoded
    samples = [split_pieces(vocabulary, ids, probability) for probability in (0.1, 0.5, 1)]
    assert all(decode_rows(tokenizer, sample) == decode_rows(tokenizer, ids) for sample in samples)
    assert np.all(np.diff([len(sample.values) for sample in (ids, *samples)]) > 0)
    atomic_pieces = [vocabulary.pieces[piece_id] for piece_id in set(samples[-1].values.numpy())]
    assert all(len(text) == 1 for kind, text in atomic_pieces if kind != Kind.BYTE)


def test_piece_splitter_respects_max_length(encoded):
    vocabulary, tokenizer, ids = encoded
    max_length = int(max(ids.row_lengths()))
    sample = split_pieces(vocabulary, ids, 0.8, max_length=max_length)
    assert max(sample.row_lengths()) == max_length
    assert len(sample.values) > len(ids.values)
    assert decode_rows(tokenizer, sample) == decode_rows(tokenizer, ids)


def test_is_multi_character_keeps_canonical_pieces_of_each_character(encoded):
    """Constrained decoding allows only the canonical pieces."""
    vocabulary, tokenizer, ids = encoded
    characters = tf.strings.unicode_split(decode_rows(tokenizer, ids), "UTF-8").values
    sample = split_pieces(vocabulary, ids, 1, is_multi_character)
    assert sample.values.numpy().tolist() == tokenizer.encode(characters).values.numpy().tolist()


@pytest.mark.parametrize("level", ["ideo_finest", "char", "word"])
def test_is_decomposable_splits_only_han_characters(build_vocabulary, corpus, level):
    vocabulary, tokenizer = build_vocabulary(level=level)
    han, english = (
        tokenizer.encode(tf.constant(corpus.read_lines(f"train.{language}")[:50]))
        for language in ("zh", "en")
    )
    assert split_pieces(vocabulary, english, 1, is_decomposable).to_list() == english.to_list()
    split_ids = split_pieces(vocabulary, han, 1, is_decomposable)
    assert decode_rows(tokenizer, split_ids) == decode_rows(tokenizer, han)
    assert len(split_ids.values) > 2 * len(han.values)
