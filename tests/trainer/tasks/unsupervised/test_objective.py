import pytest

from subchar_tf.core.backend import tf
from trainer.config.settings import UnsupervisedSettings
from trainer.tasks.unsupervised.objective import compute_fractions


@pytest.mark.parametrize(
    ("progress", "denoising_weight", "word_by_word_fraction"),
    [(0.0, 1, 1), (0.1, 0.1, 1), (0.3, 0, 1), (0.45, 0, 0.5), (1.0, 0, 0)],
)
def test_compute_fractions_decays_with_progress(progress, denoising_weight, word_by_word_fraction):
    settings = UnsupervisedSettings(denoise_until=0.3, word_by_word_until=0.6)
    actual = list(map(float, compute_fractions(tf.constant(progress), settings)))
    expected = [denoising_weight / (1 + denoising_weight), word_by_word_fraction]
    assert actual == pytest.approx(expected, abs=1e-5)
