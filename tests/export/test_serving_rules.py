"""The checks against TF Serving's rules, on minimal SavedModels that violate them."""

import pytest

from export.server_files import WARMUP_FILE, write_warmup_requests
from export.verification import find_unsupported_ops
from subchar_tf.core.backend import graph_function, keras, tf
from tests.export.serving_check import ServedModel, find_rule_violations

TEXT_SPEC = tf.TensorSpec([None], tf.string, "text")


def save_model(path, function, root=None, warmup_signature="serving_default"):
    signature = graph_function(function, TEXT_SPEC)
    tf.saved_model.save(root or tf.Module(), path, signature)
    (path / WARMUP_FILE).parent.mkdir()
    write_warmup_requests(str(path), {warmup_signature: signature}, ["猫"])
    return path


def count_bytes(text):
    return tf.cast(tf.strings.length(text), tf.float32)


def test_op_check_finds_python_callbacks_and_xla(tmp_path):
    root, spec = tf.Module(), tf.TensorSpec([None])
    root.callback = graph_function(lambda x: tf.py_function(abs, [x], tf.float32), spec)
    root.compiled = graph_function(lambda x: x + 1, spec, jit_compile=True)
    save_model(tmp_path, lambda text: {"text": text}, root)
    assert find_unsupported_ops(str(tmp_path)) == ["EagerPyFunc", "_XlaMustCompile"]
    with pytest.raises(AssertionError, match="unsupported op EagerPyFunc"):
        ServedModel(tmp_path)


def test_rule_check_finds_unservable_outputs(tmp_path):
    def compute_outputs(text):
        half = tf.cast(count_bytes(text), tf.bfloat16)
        return {"half": half, "raw_bytes": text, "scalar": tf.size(text), "valid": text}

    violations = find_rule_violations(save_model(tmp_path, compute_outputs))
    assert sorted(message.split(":")[0] for message in violations) == [
        f"serving_default/{key}" for key in ("half", "raw_bytes", "scalar")
    ]


def test_rule_check_finds_invalid_warmup_records(tmp_path):
    save_model(tmp_path, lambda text: {"text": text}, warmup_signature="unknown")
    assert [*find_rule_violations(tmp_path)] == ["unknown: the warm-up record matches no signature"]
    (tmp_path / WARMUP_FILE).unlink()
    assert [*find_rule_violations(tmp_path)] == ["0 warm-up records, expected 1 to 1000"]


def test_served_model_rejects_responses_that_are_not_valid_json(tmp_path):
    save_model(tmp_path, lambda text: {"text": text, "inverse": 1 / count_bytes(text)})
    model = ServedModel(tmp_path)
    assert model.predict(text=["a\0", "b"]) == {"text": ["a\0", "b"], "inverse": [0.5, 1.0]}
    with pytest.raises(UnicodeDecodeError):
        model.predict(text=[b"\xff"])
    with pytest.raises(ValueError, match="not JSON compliant"):
        model.predict(text=[""])


def test_served_model_rejects_a_tracked_keras_model(tmp_path):
    """Such a SavedModel loads in Python, so only the C++ loader detects it."""
    root = tf.Module()
    root.model = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)])
    save_model(tmp_path, lambda text: {"score": root.model(count_bytes(text)[:, None])}, root)
    with pytest.raises(AssertionError, match="Could not find variable"):
        ServedModel(tmp_path)
