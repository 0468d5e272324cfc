import gzip

import opencc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.oov_normalizer import OovNormalizer
from subchar_tf.oov.bigram_counts import BigramCounts

CORPUS = ["我们说话", "我想喝水", "这个人请客", "那个人请假", "他们在河边", "他想喝汤"] * 20


def build_normalizer(sentences=CORPUS, language="zh", *, trace=False, **options):
    """Returns a function from rows to normalized rows, which runs as a graph if `trace`."""
    counts = BigramCounts.from_sentences(sentences)
    module = OovNormalizer(counts, language, DecodingSettings(**options))
    text_spec = tf.TensorSpec([None], tf.string)
    normalize = graph_function(lambda text: module(text), text_spec) if trace else module
    return lambda *rows: [row.decode() for row in normalize(tf.constant(rows, tf.string)).numpy()]


@pytest.fixture(scope="module")
def predict_variants():
    return build_normalizer(fold_variants=False, guess="components", trace=True)


@pytest.mark.parametrize(
    ("language", "standard", "variant"),
    [("zh", "我们说", "我們說"), ("zh", "我們說", "我们说"), ("ja", "学校の国", "學校の國")],
)
def test_fold_variants_replaces_only_oov_characters(language, standard, variant):
    normalize = build_normalizer([f"{standard}后後"], language)
    assert normalize(variant, "后後") == [standard, "后後"]


def test_default_normalizer_keeps_oov_character_that_is_not_a_variant():
    sentences, rows = (
        ["麻痺が残る", "難民を助ける", "国が残る"] * 20,
        ["麻疹が残る", "庶民を助ける"],
    )
    assert build_normalizer(sentences, "ja", guess="components")(*rows) != rows
    assert build_normalizer(sentences, "ja")(*rows, "國が残る") == [*rows, "国が残る"]


def test_normalizer_is_identity_when_disabled():
    assert build_normalizer(fold_variants=False)("我們說話") == ["我們說話"]


def test_predictor_uses_components_when_context_is_ambiguous(predict_variants):
    assert predict_variants("他想喝湯", "我想喝氷") == ["他想喝汤", "我想喝水"]
    predict_from_context = build_normalizer(fold_variants=False, guess="neighbours")
    assert predict_from_context("他想喝湯", "我想喝氷") == ["他想喝湯", "我想喝氷"]
    assert predict_from_context("我们說话") == ["我们说话"]


def test_predictor_resolves_adjacent_oov_characters_jointly():
    sentences = ["请坐", "清水"] * 20 + ["我们说话"] * 50
    normalize = build_normalizer(sentences, fold_variants=False, guess="components")
    assert normalize("請", "座", "請座") == ["請", "座", "请坐"]


def test_predictor_keeps_character_without_probable_candidate(predict_variants):
    assert predict_variants("他在鬱假", "𠮷人") == ["他在鬱假", "𠮷人"]


@settings(max_examples=30)
@given(st.lists(st.text("我们說話這個人湯鬱𠮷a\n\0\U0010ffff", max_size=9), max_size=5))
def test_normalizer_is_row_independent_and_changes_only_oov_characters(predict_variants, rows):
    normalized = predict_variants(*rows)
    assert normalized == [predict_variants(row)[0] for row in rows]
    for row, normalized_row in zip(rows, normalized):
        changed = {old for old, new in zip(row, normalized_row, strict=True) if old != new}
        assert changed <= set("說話這個湯鬱")


def test_normalizer_preserves_row_order_across_batches(predict_variants):
    rows = [f"{index}他想喝{'湯水'[index % 2]}" for index in range(3000)]
    assert predict_variants(*rows) == [row.replace("湯", "汤") for row in rows]


def test_predictor_keeps_text_when_source_has_no_han_characters():
    assert build_normalizer(["ひらがな"], "ja", guess="components")("山がな") == ["山がな"]


def test_predictor_components_triple_correct_predictions_on_traditional_text(shared_directory):
    def read_split(split):
        path = shared_directory / f"corpora/ja-zh-everyday/{split}.zh.gz"
        return gzip.decompress(path.read_bytes()).decode().splitlines()

    sentences, simplified = read_split("train"), read_split("dev")
    traditional = [*map(opencc.OpenCC("s2t").convert, simplified)]
    correct_counts = {}
    for method in ("components", "neighbours"):
        normalized = build_normalizer(sentences, fold_variants=False, guess=method)(*traditional)
        triples = zip(*map("".join, (simplified, traditional, normalized)), strict=True)
        is_correct = [
            actual == expected for expected, source, actual in triples if actual != source
        ]
        correct_counts[method] = sum(is_correct)
        assert correct_counts[method] > 0.65 * len(is_correct)
    assert correct_counts["components"] > 3 * correct_counts["neighbours"]
