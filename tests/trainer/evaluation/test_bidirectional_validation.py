import types

import pytest

from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.translator import Translator
from tests.micro_models import build_micro_model
from trainer.evaluation.bidirectional_validation import BidirectionalValidator, is_copy

JAPANESE, CHINESE = "これは本です。", "这是一本书。"


@pytest.fixture(scope="module")
def validator(stroke_vocabularies):
    model = build_micro_model("unmt", stroke_vocabularies)
    pipeline = Pipeline(model, stroke_vocabularies, LanguagePairStats("ja", "zh", 99, 99, 2.0))
    monolingual_dataset = types.SimpleNamespace(
        read_dev_texts=lambda: [[JAPANESE], [CHINESE]], manifest=types.SimpleNamespace(dev_pairs=0)
    )
    return BidirectionalValidator(pipeline, monolingual_dataset)


def test_is_copy_requires_most_source_bigrams():
    assert is_copy(CHINESE, CHINESE)
    assert is_copy("我明天去学校", "我明天去学校です。")
    assert not is_copy("私は明日学校へ行く。", "我明天去学校。")
    assert not is_copy("好", "")


@pytest.mark.parametrize(
    ("translate_text", "bleu", "copy_rate", "min_wrong_script_rate"),
    [
        (str, 0, 1, 0.5),
        (lambda text: text[::-1], 0, 0, 1),
        ({JAPANESE: CHINESE, CHINESE: JAPANESE}.get, 100, 0, 0),
    ],
    ids=["copy", "wrong_script", "translation"],
)
def test_round_trip_bleu_rewards_translations_only(
    validator, monkeypatch, translate_text, bleu, copy_rate, min_wrong_script_rate
):
    monkeypatch.setattr(Translator, "translate", lambda _, texts: [*map(translate_text, texts)])
    scores = validator().scores
    assert scores["bleu"] == pytest.approx(bleu)
    assert scores["copy_rate"] == copy_rate
    assert scores["wrong_script_rate"] >= min_wrong_script_rate
