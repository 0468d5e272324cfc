import contextlib
from unittest import mock

import numpy as np
import pytest

from subchar_tf import UserError
from subchar_tf.core.backend import tf
from subchar_tf.job.checkpoints import CheckpointStore
from tests.fake_object_store import fail_once


@pytest.fixture
def store(tmp_path):
    """Steps 1 to 5, whose weight equals their step. Step 2 is the best, and `keep_count` is 2."""
    store = CheckpointStore(str(tmp_path))
    for step in range(1, 6):
        state = {"best_step": min(step, 2), "keep_checkpoints": 2}
        store.save(step, {"weight": tf.Variable([float(step)])}, state)
        store.prune(2, state["best_step"])
    return store


def read_selected_weight(store, selection):
    return store.read_mean_weights(store.select_steps(selection), ["weight"])["weight"].item()


def test_prune_keeps_the_best_and_the_latest_steps(store):
    assert store.list_steps() == [2, 4, 5]


@pytest.mark.parametrize(("selection", "expected"), [("best", 2), ("latest", 5), ("average", 4.5)])
def test_select_steps_follows_the_selection(store, selection, expected):
    assert read_selected_weight(store, selection) == expected


def test_store_ignores_and_prunes_an_incomplete_checkpoint(store, tmp_path):
    (directory := tmp_path / "checkpoints/step-00000006").mkdir()
    (directory / "variables.index").write_bytes(b"truncated")
    assert store.select_steps("latest") == [5]
    store.prune(2, 2)
    assert not directory.exists()


def test_save_on_a_full_disk_keeps_the_latest_checkpoint(store):
    resource = pytest.importorskip("resource")
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, original_limits[1]))
    try:
        with pytest.raises(UserError, match="Cannot save a checkpoint in"):
            store.save(6, {"weight": tf.Variable(np.ones(1 << 20, np.float32))}, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert read_selected_weight(store, "latest") == 5


@pytest.mark.parametrize("content", [b"", b"junk"])
@pytest.mark.parametrize("name", ["variables.data-00000-of-00001", "variables.index"])
def test_read_weights_names_a_damaged_checkpoint(store, tmp_path, name, content):
    (tmp_path / "checkpoints/step-00000005" / name).write_bytes(content)
    with pytest.raises(UserError, match=r"step-00000005.* damaged"):
        store.read_weights(5, ["weight"])


@pytest.mark.parametrize("operation", ["IsDirectory", "GetChildren", "Stat"])
@pytest.mark.parametrize("call_index", range(3))
def test_prune_keeps_checkpoints_after_a_failed_request(store, monkeypatch, operation, call_index):
    with monkeypatch.context() as patch, contextlib.suppress(UserError):
        fail_once(patch, operation, call_index)
        store.prune(2, 2)
    assert store.list_steps() == [2, 4, 5]


def test_prune_ignores_a_directory_that_the_user_named(store, tmp_path):
    (tmp_path / "checkpoints/step-5").mkdir()
    store.prune(2, 2)
    assert store.list_steps() == [2, 4, 5]


@pytest.mark.parametrize("name", ["exp[1]", "a*b?", "a\\b", "a, b #c"])
def test_store_reads_weights_under_any_path(tmp_path, name):
    store = CheckpointStore(str(tmp_path / name))
    store.save(1, {"weight": tf.Variable([1.0]), "average/weight": tf.Variable([2.0])}, {})
    assert store.read_weights(1, ["weight"]) == {"weight": [1.0]}
    assert store.read_moving_averages(1, ["weight"]) == {"weight": [2.0]}


def test_read_weights_reports_denied_access_instead_of_damage(store, monkeypatch):
    denial = tf.errors.PermissionDeniedError(None, None, "HTTP 403")
    monkeypatch.setattr(tf.raw_ops, "RestoreV2", mock.Mock(side_effect=denial))
    with pytest.raises(UserError, match=r"HTTP 403\. Check the permissions"):
        store.read_weights(5, ["weight"])
