import pytest

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.ops.lookup import look_up_rows
from tests.numerics import assert_same_function, draw_normal


@pytest.mark.parametrize("compiled", [False, True])
def test_look_up_rows_matches_gather(compiled):
    ids = tf.constant([0, 3, 0, 0, 4])
    look_up = graph_function(lambda x: look_up_rows(x, ids, tf.float32), jit_compile=compiled)
    assert_same_function(look_up, lambda x: tf.gather(x, ids) * 1, draw_normal(5, 8))
