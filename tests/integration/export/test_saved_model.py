"""The export's signatures, run under TF Serving's rules."""

import json
import random
import shutil

import numpy as np
import pytest

import subchar_tf
from export import __main__ as export_command
from export import publish
from export.settings import ExportSettings
from subchar_tf import Translator, UserError
from subchar_tf.core.backend import graph_function, tf
from tests.export.serving_check import ServedModel

UNICODE_RANGES = [
    (0, 0x80),
    (0x2000, 0x3100),
    (0x4E00, 0xA000),
    (0xE000, 0x10000),
    (0x10000, 0x110000),
]


@pytest.fixture(scope="module")
def predict(job_dir, tmp_path_factory):
    """Runs a signature of a copy of the export, outside its job directory."""
    export_path = shutil.copytree(job_dir / "export/1", tmp_path_factory.mktemp("relocated") / "7")
    return ServedModel(export_path).predict


def generate_fuzz_rows(row_count):
    rng = random.Random(0)

    def generate_text():
        length = rng.randrange(12)
        return "".join(chr(rng.randrange(*rng.choice(UNICODE_RANGES))) for _ in range(length))

    generators = [
        lambda: rng.randbytes(rng.randrange(30)),
        lambda: generate_text().encode(),
        lambda: generate_text().encode()[:-1],
        lambda: "".join(rng.choices("。」. A\n\r\x1f\ufeff{}\\山", k=rng.randrange(8))).encode(),
    ]
    edge_cases = [b"", b"\x80" * 10**6, "山".encode() * 10**6, b"\n" * 19_999, b"a" * 2000]
    return edge_cases + [rng.choice(generators)() for _ in range(row_count - len(edge_cases))]


def test_translate_matches_the_checkpoint(predict, translator, corpus):
    sources = corpus.read_lines("test.ja")
    actual, expected = predict(text=sources), translator.n_best(sources)
    assert actual["translation"] == [row[0].text for row in expected]
    assert actual["score"] == pytest.approx([row[0].score for row in expected], abs=1e-5)
    n_best = predict("n_best", text=sources)["translations"]
    assert n_best == [[hypothesis.text for hypothesis in row] for row in expected]


def test_translate_normalizes_decomposed_kana(predict):
    assert predict(text=["猫か\u3099います。"]) == predict(text=["猫がいます。"])


def test_translate_reports_invalid_input_per_row(predict, translator):
    outputs = predict(text=["猫がいます。", b"\xe5\xb1", "あ" * 20_001, ""])
    assert outputs["status"] == ["ok", "invalid_utf8", "too_long", "ok"]
    assert outputs["translation"] == [*translator.translate(["猫がいます。"]), "", "", ""]


@pytest.mark.parametrize("signature", ["serving_default", "n_best", "decompose", "compose"])
def test_signature_accepts_an_empty_batch(predict, signature):
    assert set(map(len, predict(signature, text=[]).values())) == {0}


@pytest.mark.parametrize("signature", ["serving_default", "n_best", "decompose", "compose"])
def test_signature_rejects_nested_rows(predict, signature):
    with pytest.raises(AssertionError, match="TF_SessionRun"):
        predict(signature, text=[["a", "b"], ["c", "d"]])


def test_score_prefers_the_reference_and_reports_invalid_rows(predict, corpus):
    [source, *_], [reference, unrelated, *_] = (
        corpus.read_lines("train.ja"),
        corpus.read_lines("train.zh"),
    )
    outputs = predict("score", source=[source] * 3, target=[reference, unrelated, "a " * 3000])
    assert outputs["score"][0] > outputs["score"][1]
    assert outputs["status"] == ["ok", "ok", "too_long"]
    assert predict("score", source=[source], target=[])["status"] == ["unpaired"]


def test_decompose_and_compose_match_the_python_api(predict):
    texts = ["風景です{⿰日月}\\", "", "𠮷 a\n\0b"]
    decomposed = predict("decompose", text=texts)["text"]
    assert decomposed == [subchar_tf.decompose(text) for text in texts]
    composed = predict("compose", text=[*decomposed, "{⿰日日日}", "a}"])
    assert composed["text"] == [*texts, "", ""]
    assert composed["status"] == ["ok"] * 3 + ["not_a_spelling"] * 2


@pytest.mark.parametrize("row_count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_signatures_return_valid_text_and_finite_scores_for_fuzzed_rows(predict, row_count):
    """`predict` itself checks the encoding, the scores and the row count of each output."""
    rows = generate_fuzz_rows(row_count)
    predict("score", source=rows, target=rows[::-1])
    predict("compose", text=rows)
    outputs = predict(text=rows)
    round_trips = predict("compose", text=predict("decompose", text=rows)["text"])["text"]
    for row, translation, status, round_trip in zip(
        rows, outputs["translation"], outputs["status"], round_trips
    ):
        is_valid = row.decode(errors="ignore").encode() == row and len(row) < 10**6
        assert (status in ("ok", "truncated")) == is_valid
        if is_valid:
            assert (translation.count("\n"), round_trip.encode()) == (row.count(b"\n"), row)


def test_export_stores_weights_once_and_no_absolute_paths(job_dir, translator):
    paths = filter(lambda path: path.is_file(), (job_dir / "export").rglob("*"))
    contents = {path.name: path.read_bytes() for path in paths}
    for directory in (job_dir.parent, subchar_tf.__path__[0]):
        assert not any(str(directory).encode() in content for content in contents.values())
    assert {"models.config", "batching.config"} <= contents.keys()
    weight_bytes = 4 * translator.pipeline.model.count_params()
    assert weight_bytes < len(contents["variables.data-00000-of-00001"]) < 1.1 * weight_bytes
    metadata = json.loads(contents["metadata.json"])
    assert (metadata["source_lang"], metadata["level"]) == ("ja", "ideo_finest")
    assert metadata["dev_bleu"] > 0


def test_export_command_applies_checkpoint_precision_and_beam_size(
    job_dir, corpus, tmp_path, capsys
):
    options = {"checkpoint": "average", "beam_size": 1}
    (tmp_path / "9").mkdir()
    directories = {"job_dir": str(job_dir), "export_dir": str(tmp_path)}
    export_command.main({**directories, **options, "precision": "bfloat16"})
    assert capsys.readouterr().out == f"{tmp_path}/10\n"
    assert Translator.load(tmp_path).pipeline.model.compute_dtype == "bfloat16"
    float32_model = Translator.load(tmp_path, precision="float32").pipeline.model
    assert float32_model.compute_dtype == "float32"
    reference = Translator.load(job_dir, **options)
    np.testing.assert_equal(float32_model.get_weights(), reference.pipeline.model.get_weights())

    sources = corpus.read_lines("train.ja")[:20]
    actual = ServedModel(tmp_path / "10").predict("n_best", text=sources)
    expected = reference.n_best(sources)
    score_errors = [
        abs(score - hypothesis.score)
        for [text], [score], [hypothesis] in zip(actual["translations"], actual["scores"], expected)
        if text == hypothesis.text
    ]
    assert len(score_errors) >= 17
    assert 1e-4 < max(score_errors) < 0.05
    metadata = json.loads((tmp_path / "10/assets.extra/metadata.json").read_text())
    assert len(metadata["steps"]) > 1


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (tf.identity, "Export aborted: the SavedModel translates"),
        (lambda text: tf.py_function(tf.identity, [text], tf.string), "not support EagerPyFunc"),
    ],
    ids=["wrong translation", "unsupported op"],
)
def test_export_publishes_nothing_if_verification_fails(
    job_dir, tmp_path, monkeypatch, transform, message
):
    spec = tf.TensorSpec([None], tf.string, "text")
    signature = graph_function(lambda text: {"translation": transform(text)}, spec)
    servable = tf.Module(), {"serving_default": signature}
    monkeypatch.setattr(publish, "build_servable", lambda _: servable)
    monkeypatch.setattr(Translator, "translate", lambda _, texts: ["other"] * len(texts))
    with pytest.raises(UserError, match=message):
        publish.export_job(ExportSettings(str(job_dir), f"{tmp_path}/export"), {})
    assert not list(tmp_path.iterdir())
