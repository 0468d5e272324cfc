"""The Python API on a trained job."""

import opencc
import pytest

from subchar_tf import Translator, UserError
from subchar_tf.core.backend import tf
from subchar_tf.inference.parallel_runner import CHUNK_SIZE
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.inference.sentence_splitter import MAX_ROW_CHARACTERS
from subchar_tf.metrics import score_corpus


@pytest.fixture(scope="module")
def sources(corpus):
    return corpus.read_lines("train.ja")[:40]


def test_translate_reproduces_training_set(translator, corpus, sources):
    scores = score_corpus(translator.translate(sources), corpus.read_lines("train.zh")[:40], "zh")
    assert scores["bleu"].score > 60


def test_n_best_is_independent_of_batch(translator, sources):
    [[unbatched, *_]], long_row = translator.n_best(["好。"]), "あの" * 100
    for rows in (["好。", long_row], [long_row, *sources, "好。"]):
        batched = translator.n_best(rows)[rows.index("好。")][0]
        assert batched.text == unbatched.text
        assert batched.score == pytest.approx(unbatched.score, abs=1e-4)


def test_translate_and_score_preserve_order_across_chunks(translator, corpus):
    sources, targets = (
        corpus.read_lines(f"train.{code}")[: 2 * CHUNK_SIZE + 5] for code in ("ja", "zh")
    )
    starts = range(0, len(sources), CHUNK_SIZE)
    by_chunk = [
        text
        for start in starts
        for text in translator.translate(sources[start : start + CHUNK_SIZE])
    ]
    assert translator.translate(sources) == by_chunk
    scored = translator.score(sources, targets)
    for start in starts:
        [unbatched] = translator.score([sources[start]], [targets[start]])
        assert scored[start].score == pytest.approx(unbatched.score, abs=1e-4)


def test_translate_returns_empty_text_for_blank_rows(translator):
    *blank, non_blank = translator.translate(["", " ", "\u3000", "你好"])
    assert blank == ["", "", ""]
    assert non_blank
    assert translator.translate([]) == []


def test_translate_splits_paragraphs_and_keeps_line_breaks(translator, sources):
    paragraph = "\ufeff\n{}{}\r\n\n {}\n".format(*sources[:3])
    expected = "\n{}{}\n\n{}\n".format(*translator.translate(sources[:3]))
    assert translator.translate([paragraph]) == [expected]


def test_translate_handles_5000_character_row(translator, sources):
    repeat_count = 5000 // len("".join(sources)) + 1
    translations = translator.translate(sources)
    rows = [sources[0], "".join(sources) * repeat_count, sources[1]]
    assert translator.translate(rows) == [
        translations[0],
        "".join(translations) * repeat_count,
        translations[1],
    ]


def test_n_best_normalizes_input_to_nfc(translator):
    assert translator.n_best(["猫か\u3099います。"]) == translator.n_best(["猫がいます。"])


def test_n_best_reports_rejected_rows_in_status(translator, sources):
    rows = ["\ud800", sources[0], "あ" * (MAX_ROW_CHARACTERS + 1)]
    best = [alternatives[0] for alternatives in translator.n_best(rows)]
    assert [row.status for row in best] == ["invalid_utf8", "ok", "too_long"]
    assert [row.text for row in best] == ["", *translator.translate(sources[:1]), ""]
    with pytest.raises(UserError, match="Text 2 has over 20,000 characters"):
        translator.translate(rows[1:])
    with pytest.raises(TypeError, match="list"):
        translator.translate("好")


def test_sample_reports_truncation_at_length_limit(translator, corpus):
    pipeline = translator.pipeline
    limited_pipeline = Pipeline(
        pipeline.model, pipeline.vocabularies, pipeline.language_pair._replace(length_ratio=0)
    )
    source, reference = max(
        zip(corpus.read_lines("train.ja"), corpus.read_lines("train.zh")),
        key=lambda pair: len(pair[1]),
    )
    [truncated] = Translator(limited_pipeline, translator.settings).sample([source], 0.01)
    assert len(reference) > 10 == len(truncated.text)
    assert truncated.status == "truncated"


def test_n_best_returns_distinct_hypotheses_with_teacher_forced_scores(translator, sources):
    [alternatives] = translator.n_best(sources[:1])
    texts = [alternative.text for alternative in alternatives]
    assert len(set(texts)) == 4
    rescored = translator.score(sources[:1] * 4, texts)
    expected = [alternative.score for alternative in alternatives]
    assert [row.score for row in rescored] == pytest.approx(expected, abs=1e-4)


def test_sample_is_deterministic_per_seed(translator, sources):
    first, repeated, reseeded = (translator.sample(sources, 1.5, seed=seed) for seed in (1, 1, 2))
    assert first == repeated != reseeded
    samples = translator.sample(sources[:1] * 2 * CHUNK_SIZE, 1.5)
    assert samples[:CHUNK_SIZE] != samples[CHUNK_SIZE:]


def test_export_normalizes_oov_variants_unless_disabled(job_dir, translator, sources):
    # Per character, because OpenCC's phrase table has substitutions that are not variants.
    convert = opencc.OpenCC("jp2t").convert
    traditional = ["".join(map(convert, source)) for source in sources]
    expected = [row[0].score for row in translator.n_best(sources)]
    signature = tf.saved_model.load(job_dir / "export/1").signatures["serving_default"]
    actual = signature(text=tf.constant(traditional))["score"].numpy()
    assert actual == pytest.approx(expected, abs=1e-4)
    unnormalized = Translator.load(job_dir / "export", fold_variants=False)
    actual = [row[0].score for row in unnormalized.n_best(traditional)]
    assert actual != pytest.approx(expected, abs=1e-2)
