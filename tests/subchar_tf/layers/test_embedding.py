import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.layers.embedding import PieceEmbedding, encode_positions
from subchar_tf.ops.weight_cache import PerCallWeightCache, PersistentWeightCache, use_weight_cache
from subchar_tf.tokenization.ngrams import build_ngram_bags
from tests.micro_models import encode_texts


def test_encode_positions_matches_keras_hub():
    from keras_hub.layers import SinePositionEncoding

    expected = SinePositionEncoding()(tf.zeros([1, 50, 16]))[0]
    np.testing.assert_allclose(encode_positions(tf.range(50), 16), expected, atol=1e-5)


def test_piece_embedding_caches_the_ngram_table_that_training_computes(vocabulary):
    layer = PieceEmbedding(len(vocabulary), 8, ngram_bags=build_ngram_bags(vocabulary, 3))
    pieces = encode_texts(vocabulary, "明海")

    def compute_outputs():
        return layer(pieces), layer.compute_logits(tf.ones([2, 8]))

    with tf.GradientTape() as tape, use_weight_cache(PerCallWeightCache(), training=True):
        training_outputs = compute_outputs()
    assert tf.norm(tape.gradient(training_outputs[0], layer.ngram_table.value)) > 0
    with use_weight_cache(PersistentWeightCache()):
        compute_outputs()
        layer.ngram_table.assign(layer.ngram_table * 0)  # the cache no longer reads it
        for actual, expected in zip(compute_outputs(), training_outputs):
            np.testing.assert_allclose(actual, expected, atol=1e-5)
