import numpy as np

from trainer.tasks.unsupervised.embeddings import pretrain_table


def test_pretrain_table_clusters_pieces_with_similar_contexts(stroke_vocabularies):
    vocabulary, rng = stroke_vocabularies.target, np.random.default_rng(0)
    first_id = len(vocabulary) - 40
    sentences = [first_id + 20 * (n % 2) + rng.integers(20, size=12) for n in range(2000)]
    table = rng.normal(size=[len(vocabulary), 64]).astype(np.float32) / 8
    actual = pretrain_table(table, sentences, vocabulary, epochs=5, seed=0)
    correlations = np.corrcoef(actual[first_id:])
    assert correlations[:20, :20].mean() > correlations[:20, 20:].mean() + 0.5
    np.testing.assert_array_equal(actual[:first_id], table[:first_id])
    np.testing.assert_array_equal(actual, pretrain_table(table, sentences, vocabulary, 5, 0))
