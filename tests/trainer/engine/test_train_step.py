import itertools

import numpy as np
import pytest

from subchar_tf.core.backend import keras, tf
from subchar_tf.layers.dropout import Dropout
from subchar_tf.models.settings import ModelSettings
from subchar_tf.tokenization.mpe_tags import Pieces
from subchar_tf.tokenization.vocabulary import EOS, PAD
from tests.micro_models import build_micro_model
from trainer.config.hardware import DeviceOptions
from trainer.config.settings import HardwareSettings, TrainingLimits, TrainingSettings
from trainer.engine.batches import Batch
from trainer.engine.device_input import prefetch_updates
from trainer.engine.distribution import Cluster
from trainer.engine.input_pipeline import BatchStream, BatchWithPosition, Position
from trainer.engine.optimizer import BETA_2, EPSILON, Optimizer
from trainer.engine.task import Loss, Objective
from trainer.engine.train_step import StepState, TrainStep
from trainer.tasks.loss import compute_row_losses

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("disable_tensor_float_32")]

ONE_DEVICE = {"strategy": "one_device"}
FLOAT32 = DeviceOptions("float32")
LABEL_SMOOTHING = 0.1
TOLERANCES = {"float32": 1e-5, "float16": 0.03, "bfloat16": 0.15}


class StepRunner:
    """Runs a `TrainStep` at a constant learning rate, on batches from the host."""

    def __init__(self, cluster, variables, compute_loss, device, **settings):
        defaults = {"batch_tokens": 128, "learning_rate": 1e-3, "warmup_steps": 1}
        settings = TrainingSettings(schedule="constant", **defaults | settings)
        with cluster.strategy.scope():
            self.optimizer = Optimizer(variables, (), settings, device.precision)
        options = Objective(compute_loss), settings, TrainingLimits(train_steps=10), device
        self._step = TrainStep(cluster.strategy, self.optimizer, *options)
        self._cluster, self._state = cluster, StepState(0, 2.0**12, 0)

    def __call__(self, batches, step=0, split_count=1):
        """Returns the `StepState` after one update."""
        items = (
            BatchWithPosition(lambda x=x: x, Position(), 0.0) for x in itertools.cycle(batches)
        )
        accumulate = len(batches) // self._cluster.replica_count
        updates = prefetch_updates(items, self._cluster, (step, 0.0), accumulate, split_count)
        self._step.write_state(StepState(*self._state[:3]))
        self._step(next(updates).batches)
        self._state = self._step.read_state()
        return self._state


def build_model_step(create_model, hardware, device=FLOAT32, **settings):
    """Returns the `StepRunner` of the model `create_model(dtype_policy)`."""
    cluster = Cluster(HardwareSettings(**hardware))
    with cluster.strategy.scope():
        model = create_model(device.dtype_policy)

    def compute_loss(source, target, context):
        losses = compute_row_losses(model, source, target, LABEL_SMOOTHING, context.packed_length)
        return Loss(*tf.unstack(tf.reduce_sum(losses, 0), 3))

    return StepRunner(cluster, model.get_named_variables(), compute_loss, device, **settings)


def build_function_step(function, hardware, device=FLOAT32, learning_rate=0.0):
    """Returns a weight, and a `StepRunner` that minimizes the sum of `function(weight, source)`."""
    cluster = Cluster(HardwareSettings(**hardware))
    with cluster.strategy.scope():
        weight = tf.Variable(tf.ones([1, 64]))

    def compute_loss(source, target, _):
        total = tf.reduce_sum(function(weight, tf.cast(source.ids, tf.float32)))
        return Loss(total, total, tf.reduce_sum(tf.cast(target.ids, tf.float32)))

    settings = {"batch_tokens": 1, "learning_rate": learning_rate}
    return weight, StepRunner(cluster, {"weight": weight}, compute_loss, device, **settings)


def create_scalar_batch(source, token_count=1):
    sides = (np.full([2, 1, 1], value, np.int32) for value in (source, token_count))
    return Batch(*sides, np.zeros(1, np.int32))


def read_batches(dataset, count, packed=False, pooled=False):
    settings = TrainingSettings(batch_tokens=256, spell_out=0.3)
    items = BatchStream(dataset, settings, packed, pooled).iterate(Position())
    return [item.build_batch() for item in itertools.islice(items, count)]


def unpack_sentences(sides):
    """Returns the sentences of padded or packed `sides`, one in each row."""
    values = np.hstack([side.reshape(2, -1) for side in sides])
    values = values[:, values[0] != PAD]
    row_limits = np.flatnonzero(values[0] == EOS) + 1
    return Pieces(*(tf.RaggedTensor.from_row_limits(x, row_limits).to_tensor() for x in values))


def compute_reference_gradients(model, batches):
    """Returns Keras's mean loss over `batches`, and its gradients, on the inference path."""
    source, target = (unpack_sentences([batch[side] for batch in batches]) for side in range(2))
    with tf.GradientTape() as tape:
        logits = model((source, target))
        labels = tf.one_hot(target.ids, logits.shape[2])
        losses = keras.losses.categorical_crossentropy(labels, logits, True, LABEL_SMOOTHING)
        loss = tf.reduce_mean(losses[target.ids != PAD])
    gradients = tape.gradient(loss, list(model.get_named_variables().values()))
    return float(loss), list(map(tf.convert_to_tensor, gradients))


def assert_matches_unpacked_float32(dataset, name, hardware, device, tolerance, **settings):
    def create_model(dtype):
        return build_micro_model(name, dataset.vocabularies, dtype, **settings)

    reference, batch_count = create_model("float32"), 1 if hardware is ONE_DEVICE else 2
    batches = read_batches(dataset, batch_count, device.packs_rows, reference.settings.pooling)
    run_step = build_model_step(create_model, hardware, device, clip_norm=0)
    loss_sum, _, token_count = run_step(batches).loss_sums
    loss, gradients = compute_reference_gradients(reference, batches)
    assert loss_sum / token_count == pytest.approx(loss, rel=tolerance)
    slots = run_step.optimizer.slots
    moments = [slots[f"adam_m/{name}"] / (1 - 0.9) for name in reference.get_named_variables()]
    error = tf.linalg.global_norm(list(map(tf.subtract, moments, gradients)))
    assert error < tolerance * tf.linalg.global_norm(gradients)
    assert {variable.dtype for variable in run_step.optimizer.variables.values()} == {tf.float32}


def test_train_step_with_replicas_and_split_batches_matches_keras(dataset, two_replicas):
    def create_model(dtype):
        return build_micro_model("transformer_mpe", dataset.vocabularies, dtype)

    batches = read_batches(dataset, 4)
    batches[1] = Batch(*(side[:, :2] for side in batches[1][:2]), batches[1].corpus_indices[:2])
    run_step = build_model_step(create_model, two_replicas, clip_norm=0.1)
    optimizer, result = run_step.optimizer, run_step(batches, split_count=2)

    reference = create_model("float32")
    loss, gradients = compute_reference_gradients(reference, batches)
    gradients, norm = tf.clip_by_global_norm(gradients, 0.1)
    assert result.loss_sums[0] / result.loss_sums[2] == pytest.approx(loss, rel=1e-5)
    assert result.gradient_norm_sum == pytest.approx(float(norm), rel=1e-4)
    assert norm > 0.1
    # Adam's first update is independent of the gradient's scale, so compare the first moment too.
    expected_weights = reference.get_named_variables()
    for name, gradient in zip(expected_weights, gradients):
        moment = optimizer.slots[f"adam_m/{name}"].numpy() / (1 - 0.9)
        np.testing.assert_allclose(moment, gradient, atol=1e-7)
    adam = keras.optimizers.Adam(1e-3, 0.9, BETA_2, EPSILON)
    adam.apply_gradients(zip(gradients, expected_weights.values()))
    for name, variable in optimizer.variables.items():
        for replica_variable in variable.values:
            np.testing.assert_allclose(replica_variable, expected_weights[name], atol=1e-5)


@pytest.mark.parametrize(
    "invalid_batches",
    [[create_scalar_batch(1), create_scalar_batch(0)], [create_scalar_batch(1, token_count=0)] * 2],
    ids=["infinite", "padding_only"],
)
def test_train_step_skips_an_invalid_update_on_every_replica(invalid_batches, two_replicas):
    device = DeviceOptions(xla=True)
    weight, run_step = build_function_step(lambda w, x: w / x, two_replicas, device, 0.1)
    assert run_step(invalid_batches)[:3] == (0, 2**12, 1)
    assert [x.numpy().max() for x in weight.values] == [1, 1]
    assert run_step([create_scalar_batch(1)] * 2, step=1)[:3] == (1, 2**12, 0)
    assert [x.numpy().max() for x in weight.values] == pytest.approx([0.9, 0.9])


def test_train_step_seeds_dropout_by_replica_and_step(two_replicas):
    dropout = Dropout(0.5)
    _, run_step = build_function_step(
        lambda w, x: dropout(w * x, training=True) * tf.range(64.0), two_replicas
    )

    def compute_loss(replica_id, step):
        batches = [create_scalar_batch(int(index == replica_id)) for index in range(2)]
        return run_step(batches, step).loss_sums[0]

    assert len({compute_loss(replica_id, step) for replica_id in (0, 1) for step in (0, 1)}) == 4
    assert compute_loss(1, 1) == compute_loss(1, 1)


def test_train_step_lowers_the_float16_loss_scale_after_overflow():
    _, run_step = build_function_step(
        lambda w, _: tf.cast(tf.cast(w, tf.float16) * 100, tf.float32),
        ONE_DEVICE,
        DeviceOptions("float16"),
    )
    results = [run_step([create_scalar_batch(1)], step) for step in range(4)]
    assert [result.applied_count for result in results] == [0, 0, 0, 1]
    assert results[-1].gradient_norm_sum == pytest.approx(100 * 8)


def mark_slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("name", "precision", "xla"),
    [
        ("transformer_mpe", "float32", True),
        ("transformer_mpe", "bfloat16", False),
        ("gnmt", "bfloat16", False),
        mark_slow("transformer", "float32", True),
        mark_slow("transformer_mpe", "float32", False),
        mark_slow("transformer_mpe", "float16", True),
        mark_slow("transformer_mpe", "bfloat16", True),
        mark_slow("gnmt", "float16", True),
        mark_slow("rnnsearch", "float16", False),
    ],
    indirect=["precision"],
)
def test_train_step_matches_unpacked_float32(dataset, name, precision, xla):
    device = DeviceOptions.for_model(ModelSettings(name), precision, xla)
    assert_matches_unpacked_float32(dataset, name, ONE_DEVICE, device, TOLERANCES[precision])


@pytest.mark.slow
@pytest.mark.parametrize("replica_count", [1, 2])
def test_train_step_packs_source_factors_and_stride(dataset, replica_count, request):
    hardware = request.getfixturevalue("two_replicas") if replica_count == 2 else ONE_DEVICE
    settings = {"source_factors": True, "stride": 2, "encoder_layers": 3, "ngrams": 2}
    device = DeviceOptions("float32", xla=True, packs_rows=True)
    assert_matches_unpacked_float32(dataset, "transformer_mpe", hardware, device, 1e-5, **settings)
