import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.decoding.loop import Hypotheses
from subchar_tf.inference.generator import SequenceGenerator
from tests.micro_models import build_micro_model, encode_texts, get_tokenizer
from trainer.tasks.unsupervised.back_translation import BackTranslator


def test_back_translator_drops_a_truncated_character(dataset, monkeypatch):
    vocabulary = dataset.vocabularies.target
    [complete_ids] = encode_texts(vocabulary, "鬱😀る").ids.numpy()
    assert len(complete_ids) > 7  # several components, four bytes, a kana and EOS
    prefixes = tf.constant(np.tril(np.tile(complete_ids, (len(complete_ids), 1))))
    hypotheses = Hypotheses(prefixes[:, None], None)
    monkeypatch.setattr(SequenceGenerator, "__call__", lambda *_: hypotheses)
    back_translator = BackTranslator(
        build_micro_model("unmt", dataset.vocabularies), dataset, 0, compiled=False
    )
    pieces = back_translator(encode_texts(vocabulary, *["山"] * len(prefixes)))
    texts = [text.decode() for text in get_tokenizer(vocabulary).decode(pieces.ids).numpy()]
    assert set(texts) == {"", "鬱", "鬱😀る"}
    np.testing.assert_array_equal(pieces, encode_texts(vocabulary, *texts))
