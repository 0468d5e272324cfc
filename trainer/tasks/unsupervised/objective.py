"""Denoising and on-the-fly back-translation, in both directions.

A monolingual record is a real sentence with its word-by-word translation. The model learns to
generate the real sentence from one of three inputs, sampled for each row: the sentence with noise,
the stored translation with noise, or its own translation. So a term's weight is its fraction of
the rows, and a term of weight 0 costs nothing.
"""

import numpy as np

from subchar_tf.core.backend import tf
from subchar_tf.models.base import TranslationModel
from subchar_tf.tokenization.mpe_tags import Pieces
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.settings import SIDES
from trainer.config.settings import UnsupervisedSettings
from trainer.engine.task import BatchContext, Loss, Objective
from trainer.tasks.loss import compute_row_losses
from trainer.tasks.unsupervised.back_translation import BackTranslator
from trainer.tasks.unsupervised.noise import Noise


def compute_fractions(progress: tf.Tensor, settings: UnsupervisedSettings) -> list[tf.Tensor]:
    """Returns the fraction of rows to denoise, and that of the others to read word by word."""
    denoising, word_by_word = (
        tf.maximum(1 - progress / end, 0.0) if end else tf.constant(0.0)
        for end in (settings.denoise_until, settings.word_by_word_until)
    )
    # Relative to back-translation, the weight is 1 at first, 0.1 after a third, and then 0.
    weight = tf.maximum(2.7 * denoising - 1.7, 0.15 * denoising)
    return [weight / (1 + weight), tf.minimum(2 * word_by_word, 1.0)]


def _select_rows(pieces: Pieces, row_mask: tf.Tensor) -> Pieces:
    """Returns the rows in `row_mask`, without the padding that only the others needed."""
    ids, tags = (tf.gather(x, tf.where(row_mask)[:, 0]) for x in pieces)
    length = tf.maximum(tf.reduce_max(tf.math.count_nonzero(ids, 1, dtype=tf.int32)), 1)
    return Pieces(ids[:, :length], tags[:, :length])


def _concatenate_batches(batches: list[Pieces]) -> Pieces:
    length = tf.reduce_max([tf.shape(ids)[1] for ids, _ in batches])
    padded = [[tf.pad(x, [[0, 0], [0, length - tf.shape(x)[1]]]) for x in b] for b in batches]
    return Pieces(*(tf.concat(column, 0) for column in zip(*padded)))


def build_unsupervised_objective(
    model: TranslationModel,
    dataset: PreparedDataset,
    settings: UnsupervisedSettings,
    smoothing: float,
    compiled: bool = False,
) -> Objective:
    """Parallel pairs among the records add a supervised term in each direction."""
    add_noise = Noise(dataset.vocabularies.target, settings)
    back_translators = [BackTranslator(model, dataset, side, compiled) for side in range(2)]
    networks = {(a, b): model.with_direction(a, b) for a in range(2) for b in range(2)}
    real_sides = np.array(dataset.manifest.real_sides)

    def compute_terms(side: int, real: Pieces, paired: Pieces, context: BatchContext) -> tf.Tensor:
        """Returns [3 terms, 3 sums] for the rows whose `side` is real."""
        seeds = tf.unstack(tf.random.split(tf.random.fold_in(context.seed, side), 3), 3)
        uniform = tf.random.stateless_uniform([2, tf.size(context.corpus_indices)], seeds[0])
        denoised_fraction, stored_fraction = compute_fractions(context.progress, settings)
        is_monolingual = tf.gather(real_sides == SIDES[side], context.corpus_indices)
        is_parallel = tf.gather(real_sides == "both", context.corpus_indices)
        is_denoised = is_monolingual & (uniform[0] < denoised_fraction)
        is_stored = is_monolingual & ~is_denoised & (uniform[1] < stored_fraction)
        is_generated = is_monolingual & ~is_denoised & ~is_stored

        clean = _select_rows(real, is_denoised)
        noisy = add_noise(clean.ids, seeds[1])
        denoising = compute_row_losses(networks[side, side], noisy, clean, smoothing)
        targets = [_select_rows(real, mask) for mask in (is_parallel, is_stored, is_generated)]
        sources = [
            _select_rows(paired, is_parallel),
            add_noise(_select_rows(paired, is_stored).ids, seeds[2]),
            back_translators[side](targets[2]),
        ]
        source, target = map(_concatenate_batches, (sources, targets))
        translation = compute_row_losses(networks[1 - side, side], source, target, smoothing)
        parallel_count = tf.shape(targets[0].ids)[0]
        terms = (denoising, translation[parallel_count:], translation[:parallel_count])
        return tf.stack([tf.reduce_sum(term, 0) for term in terms])

    def compute_loss(source: Pieces, target: Pieces, context: BatchContext) -> Loss:
        terms = [
            compute_terms(0, source, target, context),
            compute_terms(1, target, source, context),
        ]
        sums = tf.concat(terms, 0)
        total, cross_entropy, token_count = tf.unstack(tf.reduce_sum(sums, 0), 3)
        return Loss(total, cross_entropy, token_count, sums[:, ::2])

    templates = ("denoising_{0}", "back_translation_{1}_{0}", "supervised_{1}_{0}")
    pair = dataset.language_pair[:2]
    return Objective(
        compute_loss, tuple(x.format(*p) for p in (pair, pair[::-1]) for x in templates)
    )
