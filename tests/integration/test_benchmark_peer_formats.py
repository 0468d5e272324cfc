import math

import numpy as np

from benchmarks.peers.token_files import encode_lines
from benchmarks.peers.weights import write_weights
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer


def test_write_weights_reproduces_embeddings_of_whole_characters(
    corpus, job_dir, translator, tmp_path
):
    write_weights(str(job_dir), tmp_path)
    arrays, model = np.load(tmp_path / "weights.npz"), translator.pipeline.model
    vocabulary = translator.pipeline.vocabularies.target
    characters = sorted(set("".join(corpus.read_lines("train.zh"))))
    lines = encode_lines(vocabulary, characters)
    text = "".join(char for char, line in zip(characters, lines) if " " not in line)
    assert len(text) > 20

    tokens = (tmp_path / "vocabulary").read_text().split()
    [line] = encode_lines(vocabulary, [text], append_eos=True)
    rows = [tokens.index(token) for token in line.split()]
    tokenizer = Tokenizer(vocabulary)
    ids = tokenizer.pad_batch(tokenizer.encode(tf.constant([text])))
    embeddings = {"source": model.source_embedder(ids)[0], "target": model.target_embedding(ids)}
    for side, expected in embeddings.items():
        actual = arrays[f"{side}_table"][rows] * math.sqrt(model.settings.width)
        np.testing.assert_allclose(actual, expected, atol=1e-5)
