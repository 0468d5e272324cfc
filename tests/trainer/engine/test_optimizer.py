import numpy as np
import pytest

from subchar_tf.core.backend import graph_function, tf
from trainer.config.settings import TrainingSettings
from trainer.engine.optimizer import Optimizer, orthogonalize


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("orient", [np.asarray, np.transpose], ids=["tall", "wide"])
def test_orthogonalize_keeps_singular_vectors_and_equalizes_singular_values(orient, dtype):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=[96, 32]), False)
    matrix = orient(left * np.geomspace(1e3, 20, 32) @ right).astype(np.float32)
    projected = left.T @ orient(orthogonalize(tf.constant(matrix), dtype).numpy()) @ right.T
    singular_values = np.diag(projected)
    assert singular_values.min() > 0.05
    assert singular_values.max() < 1.95
    assert singular_values[-5:].mean() > 0.5
    assert abs(projected - np.diag(singular_values)).max() < (1e-3 if dtype == "float32" else 0.5)


def test_optimizer_applies_muon_to_muon_names_and_adam_to_the_rest():
    variables = {name: tf.Variable(tf.zeros([4, 4])) for name in ("a/matrix", "a/kernel")}
    optimizer = Optimizer(variables, {"a/matrix"}, TrainingSettings(optimizer="muon"), "float32")
    assert set(optimizer.slots) == {"muon/a/matrix", "adam_m/a/kernel", "adam_v/a/kernel"}
    optimizer.apply([tf.zeros([4, 4])] * 2, 0.1, 1.0, True)
    assert not any(np.any(variable) for variable in variables.values())

    optimizer.apply([tf.eye(4) * 1e-6] * 2, 0.1, 1.0, True)
    np.testing.assert_allclose(variables["a/kernel"], -0.1 * np.eye(4), rtol=0.01)
    np.testing.assert_allclose(variables["a/matrix"], -0.04 * orthogonalize(tf.eye(4)), rtol=1e-3)


def run_updates(validities, compiled=False):
    """Returns the variables, slots and averages after a step for each of `validities`."""
    shapes = {"a": (4, 6), "b": (4, 6), "c": (6, 4), "d": (5,)}
    variables = {name: tf.Variable(tf.ones(shape)) for name, shape in shapes.items()}
    settings = TrainingSettings(optimizer="muon", average_decay=0.6)
    optimizer, rng, history = (
        Optimizer(variables, "abc", settings, "float32"),
        np.random.default_rng(0),
        [],
    )
    apply = graph_function(optimizer.apply, jit_compile=compiled)
    for is_valid in validities:
        draw = rng.normal if is_valid else lambda size: np.zeros(size)
        gradients = [tf.constant(draw(size=shape), tf.float32) for shape in shapes.values()]
        apply(gradients, tf.constant(0.1), tf.constant(len(history) + 1.0), tf.constant(is_valid))
        history += [variables["a"].numpy()] * is_valid
    tensors = variables | optimizer.slots | optimizer.averages
    return {name: variable.numpy() for name, variable in tensors.items()}, history


@pytest.mark.gpu
@pytest.mark.usefixtures("disable_tensor_float_32")
def test_compiled_optimizer_with_skipped_steps_matches_the_plain_one_without():
    expected, _ = run_updates([True, True])
    actual, _ = run_updates([True, False, True, False], compiled=True)
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, atol=1e-4, err_msg=name)


def test_moving_average_starts_as_the_mean_and_then_decays():
    tensors, (first, second, third) = run_updates([True] * 3)
    np.testing.assert_allclose(
        tensors["average/a"], 0.6 * (first + second) / 2 + 0.4 * third, atol=1e-6
    )
