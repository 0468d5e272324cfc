import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.tokenization.mpe_tags import Pieces
from subchar_tf.tokenization.vocabulary import EOS, PAD, Kind
from tests.micro_models import build_micro_model, encode_texts, get_tokenizer


@pytest.mark.parametrize("beam_size", [1, 3])
def test_generator_yields_valid_characters_with_teacher_forced_scores(
    stroke_vocabularies, beam_size
):
    vocabulary, tokenizer = stroke_vocabularies.target, get_tokenizer(stroke_vocabularies.target)
    model = build_micro_model("transformer_mpe", stroke_vocabularies)
    # Favour strokes and EOS: a random model would generate mostly bytes.
    bias = np.float32([{Kind.PART: 9, Kind.END: 4}.get(kind, 0) for kind, _ in vocabulary.pieces])
    bias[EOS], compute_logits = 3, model.compute_logits
    model.compute_logits = lambda hidden: compute_logits(hidden) + bias
    generator = SequenceGenerator(model, vocabulary, LanguagePairStats("ja", "zh", 200, 200, 8.0))
    source = encode_texts(vocabulary, "風景です。", "山")
    hypotheses = graph_function(lambda: generator(source, DecodingSettings(beam_size)))()
    ids = tf.reshape(hypotheses.ids, [2 * beam_size, -1])

    for row, text in zip(ids.numpy(), tokenizer.decode(ids).numpy()):
        text_ids = tokenizer.encode(tf.constant([text])).values.numpy()
        prefix, suffix = np.split(row[row != PAD], [len(text_ids)])
        assert len(text_ids) > len(text.decode()) > 0
        assert list(prefix) == list(text_ids)
        assert list(suffix) == [EOS] or not vocabulary.ends_character[suffix].any()

    terminated_ids = tf.RaggedTensor.from_tensor(tf.pad(ids, [[0, 0], [0, 1]]))
    target = Pieces(ids, tokenizer.compute_tags(terminated_ids).to_tensor()[:, :-1])
    logits = model((Pieces(*(tf.repeat(x, beam_size, 0) for x in source)), target))
    log_probs = tf.where(ids != PAD, tf.gather(tf.nn.log_softmax(logits), ids, batch_dims=2), 0)
    np.testing.assert_allclose(np.ravel(hypotheses.log_probs), np.sum(log_probs, 1), rtol=1e-4)
