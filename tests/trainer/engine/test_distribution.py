import json

import pytest

from subchar_tf import UserError
from trainer.config.settings import HardwareSettings
from trainer.engine.distribution import Cluster

WORKERS = {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}


@pytest.mark.parametrize(
    ("cluster", "task_type", "unsupported_type"),
    [
        (WORKERS | {"master": ["127.0.0.1:3"]}, "worker", "master"),
        (WORKERS | {"ps": ["127.0.0.1:3"]}, "worker", "ps"),
        (WORKERS, "evaluator", "evaluator"),
    ],
)
def test_cluster_rejects_other_task_types(monkeypatch, cluster, task_type, unsupported_type):
    config = {"cluster": cluster, "task": {"type": task_type, "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(config))
    with pytest.raises(UserError, match=f"task type '{unsupported_type}'"):
        Cluster(HardwareSettings())
