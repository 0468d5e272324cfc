import pytest

from subchar_tf.metrics import score_corpus


@pytest.mark.parametrize(
    ("text", "language"), [("今天天气非常好。", "zh"), ("これはとてもおいしいです。", "ja")]
)
def test_score_corpus_bleu_is_100_for_reference_and_0_for_empty_text(text, language):
    bleu = score_corpus([text], [text], language)["bleu"]
    assert bleu.score == pytest.approx(100)
    assert "tok:char" in bleu.signature
    assert score_corpus([""], [text], language)["bleu"].score == 0
