"""Scores the model in training on the dev set, through the graph that will be served."""

from typing import NamedTuple

import numpy as np

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.core.subsampling import subsample_evenly
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.inference.parallel_runner import ParallelRunner
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.metrics import score_corpus
from subchar_tf.translator import Translator
from tfrecords_builder.dataset import PreparedDataset

MAX_DEV_PAIRS = 3000
_MAX_PARENT_DEV_PAIRS = 500
_LOSS_PAIR_COUNT = 200
_SAMPLE_COUNT = 5
_MAX_ALIGNED_CHARACTERS = 60


class Sample(NamedTuple):
    source: str
    translation: str
    reference: str


class Alignment(NamedTuple):
    source: list[str]  # a label for each piece
    target: list[str]
    weights: np.ndarray  # [target, source]


class Validation(NamedTuple):
    scores: dict[str, float]  # at least bleu and chrf
    samples: list[Sample]
    alignment: Alignment  # of the first sample


class DevSet(NamedTuple):
    texts: list[list[str]]  # by side
    is_parallel: bool


def _read_dev_set(dataset: PreparedDataset, max_size: int) -> DevSet:
    texts = [x[:: -(-len(x) // max_size)] for x in dataset.read_dev_texts()]
    return DevSet(texts, bool(dataset.manifest.dev_pairs))


class Validator:
    """Decodes greedily. A dev set of over `MAX_DEV_PAIRS` pairs is subsampled evenly.

    `parent_bleu` and `parent_chrf` are the scores on a sample of the dev set of `parent`.
    """

    metric_name = "dev BLEU"  # of the score `bleu`, which selects the best checkpoint

    def __init__(
        self, pipeline: Pipeline, dataset: PreparedDataset, parent: PreparedDataset | None = None
    ) -> None:
        self._dev_set = _read_dev_set(dataset, MAX_DEV_PAIRS)
        self._parent_dev_set = _read_dev_set(parent, _MAX_PARENT_DEV_PAIRS) if parent else None
        self.pipeline, self._translator = pipeline, Translator(pipeline, DecodingSettings(1))
        self._loss_pairs = subsample_evenly(list(zip(*self._dev_set.texts)), _LOSS_PAIR_COUNT)
        self._run_scoring = ParallelRunner(lambda *x: pipeline.score(*x[:2]), 2, _LOSS_PAIR_COUNT)
        text_specs = [tf.TensorSpec([], tf.string)] * 2
        self._attend = graph_function(lambda *pair: pipeline.compute_attention(*pair), *text_specs)

    def _compute_loss(self) -> float:
        """Returns the cross-entropy per piece of some dev pairs, without label smoothing."""
        rows = self._run_scoring(*zip(*self._loss_pairs))
        return -sum(x["score"] * x["pieces"] for x in rows) / max(sum(x["pieces"] for x in rows), 1)

    def _score_dev_set(self, dev_set: DevSet) -> tuple[dict[str, float], list[str]]:
        """Returns the scores, and the translations of the source side."""
        sources, references = dev_set.texts
        translations = self._translator.translate(sources)
        results = score_corpus(translations, references, self._translator.target_lang)
        return {name: result.score for name, result in results.items()}, translations

    def _align_sample(self, sample: Sample) -> Alignment:
        *sides, weights = self._attend(*(x[:_MAX_ALIGNED_CHARACTERS] for x in sample[:2]))
        source, target = (
            [vocabulary.labels[piece_id] for piece_id in ids.numpy()]
            for vocabulary, ids in zip(self.pipeline.vocabularies, sides)
        )
        return Alignment(source, target, weights.numpy())

    def __call__(self) -> Validation:
        scores, translations = self._score_dev_set(self._dev_set)
        sources, references = self._dev_set.texts
        if self._dev_set.is_parallel:
            scores["loss"] = self._compute_loss()
        else:
            references = [""] * len(sources)
        if self._parent_dev_set:
            parent_scores, _ = self._score_dev_set(self._parent_dev_set)
            scores |= {f"parent_{name}": parent_scores[name] for name in ("bleu", "chrf")}
        rows = list(map(Sample, sources, translations, references))
        samples = subsample_evenly(rows, _SAMPLE_COUNT)
        return Validation(scores, samples, self._align_sample(samples[0]))
