import re

import numpy as np
import pytest

from subchar_tf.core.backend import tf
from tests.micro_models import encode_texts, get_tokenizer
from trainer.config.settings import UnsupervisedSettings
from trainer.tasks.unsupervised.noise import MASK_ID, Noise

TEXT = "風景を見る😀学校 word長川"
UNIT_PATTERN = re.compile(" word|.")
UNITS = UNIT_PATTERN.findall(TEXT)
ROW_COUNT = 300


def add_noise(vocabulary, **settings):
    """Returns the pieces and the texts of `ROW_COUNT` noisy copies of `TEXT`."""
    settings = {"noise_shuffle": 0, "noise_drop": 0, "noise_blank": 0} | settings
    noise = Noise(vocabulary, UnsupervisedSettings(**settings))
    pieces = noise(encode_texts(vocabulary, *[TEXT] * ROW_COUNT).ids, tf.constant([1, 2], tf.int64))
    return pieces, [text.decode() for text in get_tokenizer(vocabulary).decode(pieces.ids).numpy()]


def test_noise_shuffles_whole_units_within_the_bound(stroke_vocabularies):
    pieces, texts = add_noise(stroke_vocabularies.target, noise_shuffle=3)
    permutations = np.array([[*map(UNITS.index, UNIT_PATTERN.findall(text))] for text in texts])
    assert (np.sort(permutations) == np.arange(len(UNITS))).all()
    assert abs(permutations - np.arange(len(UNITS))).max() == 2
    np.testing.assert_array_equal(pieces, encode_texts(stroke_vocabularies.target, *texts))


@pytest.mark.parametrize("setting_name", ["noise_drop", "noise_blank"])
def test_noise_drops_and_masks_whole_units(stroke_vocabularies, setting_name):
    pieces, texts = add_noise(stroke_vocabularies.target, **{setting_name: 0.25})
    assert all(re.fullmatch("".join(f"({unit})?" for unit in UNITS), text) for text in texts)
    removed_count = sum(unit not in text for text in texts for unit in UNITS)
    assert removed_count / ROW_COUNT / len(UNITS) == pytest.approx(0.25, abs=0.03)
    assert np.sum(pieces.ids == MASK_ID) == (removed_count if setting_name == "noise_blank" else 0)
