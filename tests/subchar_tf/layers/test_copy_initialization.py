import numpy as np
import pytest

from subchar_tf.core.backend import keras, tf
from subchar_tf.models.base import build_model
from subchar_tf.models.settings import ModelSettings
from subchar_tf.tokenization.mpe_tags import Pieces


@pytest.mark.parametrize("size", ["small", "fast"])
def test_copy_initialization_attends_to_the_next_source_piece(dataset, size):
    keras.utils.set_random_seed(0)
    model = build_model(ModelSettings("transformer_mpe").resolve(size), dataset.vocabularies)
    ids = np.arange(300, 340, dtype=np.int32)
    source, target = (Pieces(tf.constant([x]), tf.constant([0 * x])) for x in (ids, ids[20:]))

    def compute_accuracy():
        source_indices = np.argmax(model.run_teacher_forcing(source, target).attention[0], 1)
        return np.mean(ids[source_indices] == ids[20:])

    assert compute_accuracy() < 0.2
    model.initialize_for_copying(seed=0)
    assert compute_accuracy() > 0.7
