"""Scores both directions: against a parallel dev set, or else by round trips."""

import collections
import itertools
import statistics
from collections.abc import Sequence

from subchar_tf.core.languages import SCRIPT_CHECKS
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.metrics import score_corpus
from tfrecords_builder.dataset import PreparedDataset
from trainer.evaluation.validation import DevSet, Validator

_MIN_COPIED_FRACTION = 0.8


def is_copy(source: str, translation: str) -> bool:
    """Returns whether `translation` keeps most character bigrams of `source`, whatever it adds."""
    bigrams = [collections.Counter(itertools.pairwise(f"\n{x}")) for x in (source, translation)]
    return (bigrams[0] & bigrams[1]).total() >= _MIN_COPIED_FRACTION * bigrams[0].total()


class BidirectionalValidator(Validator):
    """`bleu` and `chrf` are means over the directions.

    Copying would maximize a round trip's score, so a translation that is a copy or is in the wrong
    script counts as empty there.
    """

    def __init__(
        self, pipeline: Pipeline, dataset: PreparedDataset, parent: PreparedDataset | None = None
    ) -> None:
        super().__init__(pipeline, dataset, parent)
        self._translators = (self._translator, self._translator.reversed())
        self.metric_name = "mean dev BLEU" if self._dev_set.is_parallel else "round-trip BLEU"

    def _score_direction(
        self, dev_set: DevSet, side: int, translations: Sequence[str]
    ) -> dict[str, float]:
        sources, language = dev_set.texts[side], self._translators[side].target_lang
        is_copied = list(map(is_copy, sources, translations))
        is_foreign = [not SCRIPT_CHECKS[language](text) for text in translations]
        if dev_set.is_parallel:
            results = score_corpus(translations, dev_set.texts[1 - side], language)
        else:
            backward = self._translators[1 - side]
            valid = [
                "" if any(x) else text for text, *x in zip(translations, is_copied, is_foreign)
            ]
            results = score_corpus(backward.translate(valid), sources, backward.target_lang)
        return {name: result.score for name, result in results.items()} | {
            "copy_rate": statistics.fmean(is_copied),
            "wrong_script_rate": statistics.fmean(is_foreign),
        }

    def _score_dev_set(self, dev_set: DevSet) -> tuple[dict[str, float], list[str]]:
        translations = [x.translate(texts) for x, texts in zip(self._translators, dev_set.texts)]
        by_direction = [self._score_direction(dev_set, *x) for x in enumerate(translations)]
        scores = {name: statistics.fmean(x[name] for x in by_direction) for name in by_direction[0]}
        for translator, direction_scores in zip(self._translators, by_direction):
            suffix = f"{translator.source_lang}_{translator.target_lang}"
            scores |= {f"{name}_{suffix}": value for name, value in direction_scores.items()}
        return scores, translations[0]
