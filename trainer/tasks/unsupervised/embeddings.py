"""Initializes the embedding table with fastText vectors of both languages' pieces."""

from collections.abc import Sequence

import numpy as np

from subchar_tf.tokenization.vocabulary import Kind, Vocabulary

_BUCKET_COUNT = 100_000
_SUFFIXES = {Kind.PART: "\ue000", Kind.END: "\ue001"}


def pretrain_table(
    table: np.ndarray,
    sentences: Sequence[np.ndarray],
    vocabulary: Vocabulary,
    epochs: int,
    seed: int,
) -> np.ndarray:
    """Mixes skip-gram vectors, learned from sentences of piece ids, into a random `table`.

    A piece's n-grams run over its decomposition, so characters with shared components are close.
    The random component separates rare pieces, whose skip-gram vectors are nearly parallel.
    """
    from gensim.models import FastText  # slow to import, as is the lexicon's SciPy

    from tfrecords_builder.corpus.lexicon_induction import normalize_rows

    tokens = np.array([text + _SUFFIXES.get(kind, "") for kind, text in vocabulary.pieces], object)
    model = FastText(
        [tokens[ids].tolist() for ids in sentences],
        sg=1,
        vector_size=table.shape[1],
        window=3,
        min_count=1,
        min_n=3,
        max_n=4,
        bucket=_BUCKET_COUNT,
        epochs=epochs,
        workers=1,  # more threads would make the result nondeterministic across runs and workers
        seed=seed,
    )
    seen_ids = np.unique(np.concatenate(sentences))
    vectors = model.wv[tokens[seen_ids].tolist()]
    pretrained = normalize_rows(vectors - vectors.mean(0)) * np.linalg.norm(table, axis=1).mean()
    mixed = table.copy()
    mixed[seen_ids] = (table[seen_ids] + pretrained) * 0.5**0.5
    return mixed
