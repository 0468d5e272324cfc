"""Chooses a job's default `length_penalty` on the dev set, because beam search ends too early."""

import dataclasses
from collections.abc import Callable, Sequence

from subchar_tf.core.console import log_message
from subchar_tf.core.subsampling import subsample_evenly
from subchar_tf.decoding.settings import DecodingSettings
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.metrics import score_corpus
from subchar_tf.translator import Translator
from tfrecords_builder.dataset import PreparedDataset

MIN_PAIR_COUNT = 200
"""On a smaller dev set, BLEU differences between penalties are mostly noise."""
_MAX_PAIR_COUNT = 1000
_HIGHER_PENALTIES = (1.5, 2.0, 2.5, 3.0)
_MIN_LENGTH_RATIO = 0.98


def search_length_penalty(
    translate: Callable[[float], list[str]], references: Sequence[str], language: str
) -> float:
    """Raises the default penalty while `translate(penalty)` is too short and its BLEU rises."""
    best_bleu, best_penalty = -1.0, DecodingSettings.length_penalty
    for penalty in (best_penalty, *_HIGHER_PENALTIES):
        translations = translate(penalty)
        bleu = score_corpus(translations, references, language)["bleu"].score
        ratio = sum(map(len, translations)) / max(sum(map(len, references)), 1)
        log_message(f"--length_penalty={penalty}: dev BLEU {bleu:.2f}, length ratio {ratio:.2f}")
        if bleu <= best_bleu:
            break
        best_bleu, best_penalty = bleu, penalty
        if ratio >= _MIN_LENGTH_RATIO:
            break
    return best_penalty


def calibrate_length_penalty(job_dir: str, dataset: PreparedDataset) -> None:
    """Saves a penalty with the best checkpoint of `job_dir`, unless that has one."""
    store = CheckpointStore(job_dir)
    if dataset.manifest.dev_pairs < MIN_PAIR_COUNT or store.read_decoding_defaults():
        return
    sources, references = (subsample_evenly(x, _MAX_PAIR_COUNT) for x in dataset.read_dev_texts())
    translator = Translator.load(job_dir)

    def translate(penalty: float) -> list[str]:
        settings = dataclasses.replace(translator.settings, length_penalty=penalty)
        return Translator(translator.pipeline, settings).translate(sources)

    penalty = search_length_penalty(translate, references, translator.target_lang)
    store.write_decoding_defaults({"length_penalty": penalty})
    log_message(f"The job's default is --length_penalty={penalty}.")
