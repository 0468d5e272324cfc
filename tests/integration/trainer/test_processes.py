"""Trainer processes: several workers on the loopback interface, signals and memory use."""

import contextlib
import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from subchar_tf.job.checkpoints import CheckpointStore
from tests.micro_models import MICRO_MODEL_FLAGS
from trainer.engine.train_step import TrainStep

pytestmark = pytest.mark.slow


def find_free_addresses(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [f"127.0.0.1:{server.getsockname()[1]}" for server in servers]


@pytest.fixture
def start_trainers(dataset, pytestconfig):
    """`start_trainers(directory, *flags, worker_count=1)` returns processes, killed on teardown."""
    processes = []

    def start(directory, *flags, worker_count=1, worker_flags=()):
        cluster = {"worker": find_free_addresses(worker_count)}
        flags = (f"--data_dir={dataset.directory}", f"--job_dir={directory}", *flags)
        for index in range(worker_count):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "trainer.task",
                    *MICRO_MODEL_FLAGS,
                    *flags,
                    *(worker_flags if index else ()),
                ],
                env=os.environ | {"TF_CONFIG": json.dumps(config)},
                cwd=pytestconfig.rootpath,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            processes.append(process)
        return processes[-worker_count:]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def wait_for_exit(processes, expected_status=0):
    """Returns the output of each of `processes`."""
    outputs = [process.communicate(timeout=600)[0] for process in processes]
    assert {process.returncode for process in processes} == {expected_status}, outputs
    return outputs


def get_saved_step(directory):
    return max(CheckpointStore(str(directory)).list_steps(), default=0)


def wait_for_checkpoint_after(step, directory, processes):
    deadline = time.monotonic() + 300
    while get_saved_step(directory) <= step:
        assert all(process.poll() is None for process in processes), wait_for_exit(processes)
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_embedding_table(directory):
    store, name = CheckpointStore(str(directory)), "embedding/table"
    return store.read_weights(get_saved_step(directory), [name])[name]


def test_two_workers_match_one_worker_that_accumulates(
    start_trainers, run_trainer, dataset, tmp_path
):
    distributed, accumulated = tmp_path / "distributed", tmp_path / "accumulated"
    flags = ["--train_steps=12", "--warmup_steps=4", "--validate_every=8", "--precision=float32"]
    chief_output, worker_output = wait_for_exit(start_trainers(distributed, *flags, worker_count=2))
    assert "Exported" in chief_output
    assert "BLEU" not in worker_output
    assert [path.name for path in distributed.glob("export/[0-9]*")] == ["1"]
    flags += [f"--data_dir={dataset.directory}", "--accumulate=2", "--noexport"]
    run_trainer(*flags, f"--job_dir={accumulated}")
    np.testing.assert_allclose(*map(read_embedding_table, (distributed, accumulated)), atol=1e-4)


def test_two_workers_resume_exactly_after_sigkill_and_sigterm(
    start_trainers, tmp_path, read_last_checkpoint
):
    uninterrupted, interrupted = tmp_path / "uninterrupted", tmp_path / "interrupted"
    flags = ("--train_steps=300", "--save_every=20", "--noexport")
    wait_for_exit(start_trainers(uninterrupted, *flags, worker_count=2))

    chief, worker = processes = start_trainers(interrupted, *flags, worker_count=2)
    wait_for_checkpoint_after(40, interrupted, processes)
    worker.kill()
    assert "Start all workers again" in wait_for_exit([chief], 2)[0]

    chief, worker = processes = start_trainers(interrupted, *flags, worker_count=2)
    wait_for_checkpoint_after(140, interrupted, processes)
    worker.terminate()
    assert "Stopped and saved" in wait_for_exit(processes, 128 + signal.SIGTERM)[0]

    assert get_saved_step(interrupted) < 300
    wait_for_exit(start_trainers(interrupted, *flags, worker_count=2))
    assert read_last_checkpoint(interrupted) == read_last_checkpoint(uninterrupted)


def test_workers_use_the_precision_and_the_compiler_of_the_chief(start_trainers, tmp_path):
    flags = ("--train_steps=4", "--noexport", "--precision=float32", "--xla")
    worker_flags = ("--precision=bfloat16", "--noxla")
    processes = start_trainers(tmp_path / "job", *flags, worker_count=2, worker_flags=worker_flags)
    assert all("float32, XLA" in output for output in wait_for_exit(processes))


def test_sigterm_stops_a_chief_that_is_building_records(start_trainers, tmp_path):
    """The corpus is a pipe that delivers nothing until the signal has been sent."""
    paths = [tmp_path / f"train.{language}" for language in ("ja", "zh")]
    os.mkfifo(paths[0])
    paths[1].touch()
    flags = (f"--train_source={paths[0]}", f"--train_target={paths[1]}", "--data_dir=")
    chief, _ = start_trainers(tmp_path / "job", *flags, worker_count=2)
    with paths[0].open("w"):
        chief.terminate()
    wait_for_exit([chief], 128 + signal.SIGTERM)


def test_trainer_resumes_exactly_after_twenty_sigkills(
    start_trainers, tmp_path, read_last_checkpoint
):
    uninterrupted, interrupted = tmp_path / "uninterrupted", tmp_path / "interrupted"
    # With --save_every=1, a large fraction of the signals arrive during a save.
    flags = ("--train_steps=800", "--save_every=1", "--noexport")
    wait_for_exit(start_trainers(uninterrupted, *flags))
    rng = random.Random(0)
    for _ in range(20):
        saved_step = get_saved_step(interrupted)
        [process] = start_trainers(interrupted, *flags)
        if rng.random() < 0.2:  # during start-up
            time.sleep(rng.uniform(2, 5))
        else:
            wait_for_checkpoint_after(saved_step, interrupted, [process])
            time.sleep(rng.uniform(0, 0.3))
        process.kill()
        wait_for_exit([process], -signal.SIGKILL)
        assert get_saved_step(interrupted) >= saved_step
    wait_for_exit(start_trainers(interrupted, *flags))
    assert read_last_checkpoint(interrupted) == read_last_checkpoint(uninterrupted)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_trainer_neither_leaks_memory_nor_retraces(run_trainer, dataset, tmp_path, monkeypatch):
    run_step, resident_megabytes, tracing_counts = TrainStep.__call__, [], set()

    steps = itertools.count(1)

    def run_step_and_measure(train_step, batches):
        run_step(train_step, batches)
        tracing_counts.add(train_step._run_gradients.experimental_get_tracing_count())
        if next(steps) % 1000 == 0:
            page_count = int(Path("/proc/self/statm").read_text().split()[1])
            resident_megabytes.append(page_count * os.sysconf("SC_PAGESIZE") >> 20)

    monkeypatch.setattr(TrainStep, "__call__", run_step_and_measure)
    flags = ["--size=tiny", "--width=0", "--encoder_layers=0", "--decoder_layers=0"]
    flags += [f"--data_dir={dataset.directory}", f"--job_dir={tmp_path}/job", "--noexport"]
    run_trainer(*flags, "--train_steps=20000", "--batch_tokens=48", "--patience=0")
    assert tracing_counts == {1}
    assert max(resident_megabytes[2:]) - resident_megabytes[2] < 50, resident_megabytes
