"""`trainer.task` with the compiled update, which is the default on a GPU."""

import threading

import numpy as np
import pytest
from tensorflow.python.framework.ops import _EagerTensorBase

from subchar_tf.core.backend import tf
from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.job.loading import load_model
from trainer.engine.train_step import TrainStep


@pytest.fixture
def train_job(run_trainer, dataset, tmp_path):
    def train(name, *flags):
        directories = f"--data_dir={dataset.directory}", f"--job_dir={tmp_path / name}"
        run_trainer(*directories, "--noexport", "--strategy=one_device", *flags)
        return str(tmp_path / name)

    return train


def read_table(directory, checkpoint="latest"):
    return load_model(directory, checkpoint).model.target_embedding.table.numpy()


@pytest.mark.gpu
def test_compiled_training_has_one_shape_and_reads_the_device_only_to_log(train_job, monkeypatch):
    run_step, read_tensor = TrainStep.__call__, _EagerTensorBase._numpy
    tracing_counts, steps_with_reads = [], set()

    def run_step_and_count(train_step, batches):
        run_step(train_step, batches)
        tracing_counts.append(train_step._run_fused.experimental_get_tracing_count())

    def read_and_record(tensor):
        if threading.current_thread() is threading.main_thread():
            steps_with_reads.add(len(tracing_counts))
        return read_tensor(tensor)

    monkeypatch.setattr(TrainStep, "__call__", run_step_and_count)
    monkeypatch.setattr(_EagerTensorBase, "_numpy", read_and_record)
    directory = train_job(
        "job", "--xla", "--train_steps=100", "--log_every=25", "--average_decay=0.9"
    )
    assert steps_with_reads == {0, 25, 50, 75, 100}
    assert tracing_counts == [1] * 100

    stored = CheckpointStore(directory).read_moving_averages(100, ["embedding/table"])
    np.testing.assert_array_equal(read_table(directory, "average"), stored["embedding/table"])
    assert 0 < np.abs(stored["embedding/table"] - read_table(directory)).max() < 0.05


@pytest.mark.slow
def test_compiled_training_resumes_exactly(
    train_job, interrupt_at_step, read_last_checkpoint, tmp_path
):
    flags = ("--xla", "--train_passes=2", "--warmup_steps=4", "--average_decay=0.9")
    train_job("uninterrupted", *flags)
    with interrupt_at_step(10):
        train_job("interrupted", *flags)
    train_job("interrupted", *flags)
    assert read_last_checkpoint(tmp_path / "interrupted") == read_last_checkpoint(
        tmp_path / "uninterrupted"
    )


@pytest.mark.gpu
@pytest.mark.slow
@pytest.mark.usefixtures("disable_tensor_float_32")
def test_out_of_memory_falls_back_to_accumulation_with_the_same_result(
    train_job, monkeypatch, capsys
):
    flags = ("--xla", "--train_steps=6", "--dropout=0", "--precision=float32", "--optimizer=adam")
    expected, run_step, steps = read_table(train_job("whole", *flags)), TrainStep.__call__, []

    def run_step_in_little_memory(train_step, batches):
        if len(steps) >= 2 and len(batches) < 4:
            tf.random.uniform([2**24, 2**24])  # a petabyte
        steps.append(run_step(train_step, batches))

    monkeypatch.setattr(TrainStep, "__call__", run_step_in_little_memory)
    np.testing.assert_allclose(read_table(train_job("split", *flags)), expected, atol=1e-4)
    assert "accumulating each batch in 4 parts" in capsys.readouterr().err
