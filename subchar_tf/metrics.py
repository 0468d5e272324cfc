"""BLEU and chrF of composed text, each with the sacreBLEU signature that reproduces it."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from sacrebleu.metrics import BLEU, CHRF

from subchar_tf.core.languages import uses_spaces


class Score(NamedTuple):
    score: float
    signature: str


def _normalize_nfc(texts: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFC", text) for text in texts]


def _build_bleu(language: str) -> BLEU:
    return BLEU(tokenize="13a" if uses_spaces(language) else "char", force=True)


def score_corpus(
    hypotheses: Sequence[str], references: Sequence[str], language: str
) -> dict[str, Score]:
    """Returns `bleu` (on characters, or on 13a tokens for English) and `chrf`."""
    inputs = _normalize_nfc(hypotheses), [_normalize_nfc(references)]
    return {
        name: Score(metric.corpus_score(*inputs).score, str(metric.get_signature()))
        for name, metric in (("bleu", _build_bleu(language)), ("chrf", CHRF()))
    }


def compute_paired_p_value(
    baseline: Sequence[str], system: Sequence[str], references: Sequence[str], language: str
) -> float:
    """Returns the p-value of the BLEU difference, by a paired bootstrap with 1,000 samples."""
    from sacrebleu.significance import PairedTest

    if list(baseline) == list(system):  # sacreBLEU would return its minimum, 0.001
        return 1.0
    systems = [("baseline", _normalize_nfc(baseline)), ("system", _normalize_nfc(system))]
    test = PairedTest(systems, {"BLEU": _build_bleu(language)}, [_normalize_nfc(references)], "bs")
    return float(test()[1]["BLEU"][1].p_value)
