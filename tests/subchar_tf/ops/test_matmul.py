import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, keras, tf
from subchar_tf.ops.matmul import matmul_weight
from subchar_tf.ops.weight_cache import PerCallWeightCache, use_weight_cache
from tests.numerics import assert_same_function, draw_normal


def create_weight(column_count, transpose):
    matrix = draw_normal(column_count, 8) if transpose else draw_normal(8, column_count)
    return keras.Variable(matrix, name="weight")


@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float32, 1e-5), (tf.bfloat16, 0.2)])
@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("column_count", [24, 512])
def test_matmul_weight_matches_numpy_and_copies_outside_the_loop(
    column_count, transpose, dtype, tolerance
):
    x, weight = draw_normal(3, 8), create_weight(column_count, transpose)

    def run_step(_):
        return [tf.cast(matmul_weight(tf.cast(x, dtype), weight, transpose=transpose), tf.float32)]

    @graph_function
    def run_loop():
        with use_weight_cache(PerCallWeightCache()):
            initial = [tf.zeros([3, column_count])]
            return tf.while_loop(lambda _: True, run_step, initial, maximum_iterations=2)[0]

    for _ in range(2):
        matrix = weight.numpy().T if transpose else weight.numpy()
        np.testing.assert_allclose(run_loop(), x.numpy() @ matrix, atol=tolerance)
        weight.assign(-weight)
    functions = run_loop.get_concrete_function().graph.as_graph_def().library.function
    loop_ops = {node.op for function in functions for node in function.node_def}
    assert "MatMul" in loop_ops
    assert not loop_ops & {"Pad", "Transpose"}


@pytest.mark.parametrize("transpose", [False, True])
def test_matmul_weight_in_training_is_a_plain_product(transpose):
    weight, x = create_weight(512, transpose), draw_normal(3, 8)

    def multiply(x):
        with use_weight_cache(PerCallWeightCache(), training=True):
            return matmul_weight(x, weight, transpose=transpose)

    assert_same_function(
        multiply, lambda x: tf.matmul(x, weight.value, transpose_b=transpose), x, [weight.value]
    )
    graph = graph_function(multiply).get_concrete_function(x).graph
    assert not {op.type for op in graph.get_operations()} & {"Pad", "Transpose"}
