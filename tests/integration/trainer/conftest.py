import contextlib
import hashlib
import signal
from typing import NamedTuple

import pytest

from subchar_tf.core.backend import tf
from tests.stored_jobs import read_json
from trainer.engine.trainer import Trainer


class Checkpoint(NamedTuple):
    state: dict
    tensor_digests: dict


@pytest.fixture
def read_last_checkpoint():
    """Returns a job's last `Checkpoint`, which compares bit for bit except for the elapsed time."""

    def read_checkpoint(directory):
        state_path = max(directory.glob("checkpoints/*/state.json"))
        reader = tf.train.load_checkpoint(str(state_path.with_name("variables")))
        names = reader.get_variable_to_shape_map()
        digests = {name: hashlib.sha256(reader.get_tensor(name)).hexdigest() for name in names}
        return Checkpoint(read_json(state_path) | {"seconds": 0}, digests)

    return read_checkpoint


@pytest.fixture
def interrupt_at_step(monkeypatch):
    """`with interrupt_at_step(step):` sends the trainer SIGTERM at `step`, and expects its exit."""
    run_update = Trainer.run_update

    @contextlib.contextmanager
    def interrupt(step):
        def run_update_and_signal(trainer, *arguments):
            run_update(trainer, *arguments)
            if trainer.state.step == step:
                signal.raise_signal(signal.SIGTERM)

        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
            patch.setattr(Trainer, "run_update", run_update_and_signal)
            yield

    return interrupt
