"""The contract of every model in the catalog, and of every layer in those models."""

import contextlib
import importlib
import json
import pkgutil
from unittest import mock

import numpy as np
import pytest

from subchar_tf import layers, models
from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.base import Layer
from subchar_tf.layers.dropout import Dropout
from subchar_tf.layers.linear import Linear
from subchar_tf.layers.lstm import LSTM
from subchar_tf.models.catalog import CATALOG
from subchar_tf.tokenization.mpe_tags import WHOLE, Pieces
from subchar_tf.tokenization.vocabulary import BOS
from tests.micro_models import build_micro_model, encode_texts

VARIANTS = {name: (name, {}) for name in CATALOG} | {
    "unmt_private_layers": ("unmt", {"private_layers": 1}),
    "transformer_stride_factors": (
        "transformer_mpe",
        {"stride": 3, "encoder_layers": 3, "pooling": False, "source_factors": True},
    ),
    "gnmt_stride_ngrams": (
        "gnmt",
        {"stride": 2, "encoder_layers": 3, "pooling": True, "ngrams": 2},
    ),
}


@pytest.fixture(scope="module")
def variants(stroke_vocabularies):
    """The models of `VARIANTS`, with dropout and with no weight at its constant initial value."""
    variants = {}
    for key, (name, settings) in VARIANTS.items():
        settings = {"encoder_layers": 2, "decoder_layers": 2, "dropout_rate": 0.5} | settings
        settings["mpe"] = CATALOG[name].mpe is not False
        variants[key] = build_micro_model(name, stroke_vocabularies, **settings)
        for weight in variants[key].weights:
            weight.assign_add(tf.random.normal(weight.shape, stddev=0.05))
    return variants


@pytest.fixture(params=VARIANTS)
def model(request, variants):
    return variants[request.param]


@pytest.fixture(scope="module")
def encode(stroke_vocabularies):
    return lambda *texts: encode_texts(stroke_vocabularies.source, *texts)


@pytest.fixture(scope="module")
def pair(encode):
    return encode("山", "小川"), encode("川", "大山")


def list_layers(model):
    return [layer for layer in model._flatten_layers() if isinstance(layer, Layer)]


def list_subclasses(base):
    return [x for subclass in base.__subclasses__() for x in (subclass, *list_subclasses(subclass))]


@contextlib.contextmanager
def record_calls(layer):
    with mock.patch.object(layer, "call", wraps=layer.call) as call:
        yield call


def test_variants_include_every_layer_class(variants):
    for package in (layers, models):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    layer_types = {type(layer) for model in variants.values() for layer in list_layers(model)}
    assert set(list_subclasses(Layer)) <= {base for x in layer_types for base in x.__mro__}


def test_layer_from_config_rebuilds_an_equivalent_layer(model, pair):
    layers_by_type = {type(layer): layer for layer in list_layers(model)}
    with contextlib.ExitStack() as stack:
        calls = {x: stack.enter_context(record_calls(x)) for x in layers_by_type.values()}
        model(pair)
    for layer, call in calls.items():
        rebuilt = type(layer).from_config(json.loads(json.dumps(layer.get_config())))
        assert [w.path for w in rebuilt.weights] == [w.path for w in layer.weights]
        rebuilt.set_weights(layer.get_weights())
        if call.called:
            args, kwargs = call.call_args
            outputs = (tf.nest.flatten(x(*args, **kwargs)) for x in (rebuilt, layer))
            for actual, expected in zip(*outputs, strict=True):
                np.testing.assert_array_equal(actual, expected, err_msg=layer.name)


def test_model_save_and_load_preserve_logits(model, pair, tmp_path):
    model.save(tmp_path / "m.keras")
    loaded = keras.models.load_model(tmp_path / "m.keras")
    assert loaded.get_named_variables().keys() == model.get_named_variables().keys()
    for direction in [(0, 1), (1, 0)][: 1 + model.settings.is_bidirectional]:
        actual, expected = (x.with_direction(*direction)(pair) for x in (loaded, model))
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("training", [False, True])
def test_model_applies_every_dropout_in_training_only(model, pair, training, monkeypatch):
    changed_by_layer, call = {}, Dropout.call

    def record_change(self, x, training=False):
        y = call(self, x, training)
        changed_by_layer.setdefault(self.name, []).append(bool(np.any(x != y)))
        return y

    monkeypatch.setattr(Dropout, "call", record_change)
    logits = model(pair, training=training)
    stacks = [*list_layers(model.encoder), *list_layers(model.decoder)]
    assert changed_by_layer.keys() == {x.name for x in stacks if isinstance(x, Dropout)}
    assert {x for changes in changed_by_layer.values() for x in changes} == {training}
    assert np.array_equal(logits, model(pair)) != training


def test_model_in_training_without_dropout_matches_inference(model, pair, monkeypatch):
    monkeypatch.setattr("subchar_tf.layers.dropout.apply_dropout", lambda x, *_: x)
    outputs = (model.run_teacher_forcing(*pair, training) for training in (True, False))
    for actual, expected in zip(*outputs, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_model_cached_steps_match_teacher_forcing(model, encode):
    source, beam_size, length = encode("小川です。", "山"), 2, 5
    target = Pieces(*(x[:, :length] for x in encode("这是", "一座", "一座", "这是")))
    expected = model((Pieces(*(tf.repeat(x, beam_size, 0) for x in source)), target))
    memory, state = model.encode(source), model.decoder.create_state(4)
    previous = Pieces(tf.fill([4], BOS), tf.fill([4], WHOLE))
    for position in range(length):
        output, state = model.run_step(memory, state, previous, tf.constant(position), beam_size)
        actual = model.compute_logits(output.hidden)
        np.testing.assert_allclose(actual, expected[:, position], atol=1e-4)
        previous = Pieces(*(x[:, position] for x in target))


def test_model_ignores_padding(model, pair, encode):
    unpadded = model((encode("山"), encode("川")))
    np.testing.assert_allclose(model(pair)[0, : unpadded.shape[1]], unpadded[0], atol=1e-4)


def test_model_attends_to_the_positions_of_align_to_memory(model, pair):
    segments = model.source_embedder.align_to_memory(pair[0])
    weights = model.run_teacher_forcing(*pair).attention[:, 0]
    np.testing.assert_array_equal(weights > 0, segments.padding_mask)
    for indices, padding_mask in zip(segments.indices.numpy(), segments.padding_mask.numpy()):
        assert set(indices) - {-1} == set(np.flatnonzero(padding_mask))


def test_model_reads_target_tags_with_mpe_only(model, encode):
    source, target = encode("山"), encode("川")
    untagged = model((source, target._replace(tags=tf.zeros_like(target.tags))))
    assert np.allclose(untagged, model((source, target))) == (model.name == "transformer")


def test_model_declares_projections_for_muon(model):
    kernels = [x.kernel for x in list_layers(model) if isinstance(x, Linear)]
    kernels += [x.keras_lstm.cell.kernel for x in list_layers(model) if isinstance(x, LSTM)]
    assert model.get_muon_names() == {kernel.path for kernel in kernels}
    # Saved checkpoints hold a Muon slot for exactly these names.
    names = model.get_named_variables()
    assert model.get_muon_names() == {name for name in names if name.endswith("/kernel")}
