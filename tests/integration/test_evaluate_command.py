import json

import pytest
import sacrebleu

from subchar_tf.core import backend
from trainer import evaluate
from trainer.config.model_selection import ModelSelection


@pytest.fixture
def flags(translator, corpus, monkeypatch):
    """The flags of a test set. The command uses the shared, already traced `translator`."""
    monkeypatch.setattr(ModelSelection, "load_translator", lambda *_: translator)
    monkeypatch.setattr(backend, "limit_intra_op_threads", lambda: None)  # it sets os.environ
    prefix = corpus.directory / "test"
    return {"model_dir": "job", "source": f"{prefix}.ja", "reference": f"{prefix}.zh"}


def test_evaluate_matches_sacrebleu(flags, translator, corpus, capfd):
    evaluate.main(flags | {"json": True})
    output, log = capfd.readouterr()
    report, references = json.loads(output), [corpus.read_lines("test.zh")]
    translations = translator.translate(corpus.read_lines("test.ja"))
    bleu = sacrebleu.corpus_bleu(translations, references, tokenize="char").score
    assert report["bleu"]["score"] == bleu > 0
    assert report["chrf"]["score"] == sacrebleu.corpus_chrf(translations, references).score
    assert "tok:char" in report["bleu"]["signature"]
    assert log == ""


def test_evaluate_prints_one_line_per_metric_and_slice(flags, capsys):
    evaluate.main(flags | {"slices": True})
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == ["BLEU", "chrF", "short", "medium", "long", "old_forms"]
