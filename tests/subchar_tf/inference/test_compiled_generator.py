import numpy as np
import pytest

from subchar_tf.core.backend import graph_function
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.compiled_generator import CompiledGenerator
from subchar_tf.inference.generator import SequenceGenerator
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.tokenization.vocabulary import EOS, PAD, Kind
from tests.micro_models import build_micro_model, encode_texts

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("disable_tensor_float_32")]


@pytest.mark.parametrize(
    ("name", "bias_by_kind"),
    [
        ("transformer_mpe", {Kind.PART: 9, Kind.END: 4}),  # exercises the composition constraint
        ("gnmt", {Kind.TEXT: 9}),  # exercises the repetition constraint
        pytest.param("rnnsearch", {Kind.PART: 9}, marks=pytest.mark.slow),
        pytest.param("unmt", {Kind.PART: 9}, marks=pytest.mark.slow),
    ],
)
def test_compiled_generator_matches_the_served_search(stroke_vocabularies, name, bias_by_kind):
    vocabulary, model = stroke_vocabularies.target, build_micro_model(name, stroke_vocabularies)
    bias = np.float32([bias_by_kind.get(kind, 0) for kind, _ in vocabulary.pieces])
    bias[EOS], compute_logits = 3, model.compute_logits
    model.compute_logits = lambda hidden: compute_logits(hidden) + bias
    served = SequenceGenerator(model, vocabulary, LanguagePairStats("ja", "zh", 200, 30, 3.0))
    compiled = CompiledGenerator(served, [8, 64], batch_tokens=128)  # two rows at a time
    source = encode_texts(vocabulary, "風景です。", "山", "a word", "見る", "学校")
    expected, actual = (
        graph_function(lambda generator=generator: generator(source, DecodingSettings(1)))()
        for generator in (served, compiled)
    )
    expected_rows, actual_rows = (
        [list(row[row != PAD]) for row in x.ids[:, 0].numpy()] for x in (expected, actual)
    )
    assert actual_rows == expected_rows
    assert max(map(len, actual_rows)) > 16
    np.testing.assert_allclose(actual.log_probs, expected.log_probs, rtol=1e-3)
