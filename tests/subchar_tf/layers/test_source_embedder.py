import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.layers.embedding import PieceEmbedding
from subchar_tf.layers.source_embedder import FactorEmbedding, SourceEmbedder
from subchar_tf.tokenization.source_factors import build_factor_tables
from subchar_tf.tokenization.subword_regularization import PieceSplitter, is_merged
from tests.micro_models import build_micro_model, encode_texts, get_tokenizer


def test_factor_embedding_finds_the_same_factors_for_any_segmentation(vocabulary):
    layer = FactorEmbedding(build_factor_tables(vocabulary), 8)

    def find_unique_factors(pieces):
        return np.unique(layer.find_factor_ids(pieces)[:-1], axis=0)  # without EOS

    # 佳 and 時 are out of vocabulary, so they take several pieces or bytes.
    factors = {}
    for character in "明佳時":
        [factors[character]] = find_unique_factors(encode_texts(vocabulary, character))
    assert list(factors["明"] == factors["時"]) == [True, True, False]
    assert list(factors["明"] == factors["佳"]) == [False, True, True]
    assert (find_unique_factors(encode_texts(vocabulary, "は OK😀")) == -1).all()

    tokenizer, rng = get_tokenizer(vocabulary), np.random.default_rng(0)
    ids, splitter = tokenizer.encode(tf.constant(["明"])), PieceSplitter(vocabulary, is_merged)
    split_ids, row_splits = splitter(ids.values.numpy(), ids.row_splits.numpy(), 1, 99, rng)
    assert len(split_ids) == (3 if vocabulary.decompositions else 1)
    pieces = tokenizer.pad_batch(tf.RaggedTensor.from_row_splits(split_ids, row_splits))
    np.testing.assert_array_equal(find_unique_factors(pieces), [factors["明"]])


@pytest.mark.parametrize(
    ("settings", "expected_length"),
    [({"pooling": True}, 7), ({"pooling": True, "stride": 2}, 2), ({"stride": 2}, None)],
)
def test_source_embedder_shortens_the_memory(stroke_vocabularies, settings, expected_length):
    source = encode_texts(stroke_vocabularies.source, "風景です😀。")  # 6 characters and EOS
    model = build_micro_model("transformer", stroke_vocabularies, encoder_layers=3, **settings)
    piece_count = source.ids.shape[1]
    assert piece_count > 30
    assert model.encode(source).bias.shape[-1] == (expected_length or -(-piece_count // 4))


def test_source_embedder_pooling_depends_on_stroke_order(stroke_vocabularies):
    vocabulary = stroke_vocabularies.source
    layer = SourceEmbedder(PieceEmbedding(len(vocabulary), 64), pooling=True)
    source = encode_texts(vocabulary, "景")
    reordered_ids = source.ids.numpy()
    reordered_ids[0, 1:-2] = reordered_ids[0, 1:-2][::-1]
    original, reordered = (
        layer(source._replace(ids=ids)).embeddings[0] for ids in (source.ids, reordered_ids)
    )
    assert np.linalg.norm(original - reordered) > np.linalg.norm(original) / 10
