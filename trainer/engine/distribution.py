"""The devices and workers that a job runs on."""

import functools
import json
import os
import re
import signal
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.core.cuda import validate_gpu_access
from subchar_tf.core.errors import UserError
from trainer.config.hardware import Hardware
from trainer.config.settings import HardwareSettings


def _count_configured_workers() -> int:
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        counts = {role: len(addresses) for role, addresses in config.get("cluster", {}).items()}
        roles = {*counts, config.get("task", {}).get("type", "worker")}
    except (ValueError, AttributeError, TypeError):
        raise UserError('TF_CONFIG is not JSON like {"cluster": ..., "task": ...}.') from None
    if unsupported := roles - {"chief", "worker"}:
        raise UserError(f"TF_CONFIG has the task type {min(unsupported)!r}. Use chief and worker.")
    return sum(counts.values())


def detect_precision(gpus: Sequence[tf.config.PhysicalDevice]) -> str:
    """Returns the narrowest dtype that `gpus`, or else the CPU, have fast instructions for."""
    if gpus:
        details = map(tf.config.experimental.get_device_details, gpus)
        version = min(detail.get("compute_capability", (0, 0)) for detail in details)
        return "bfloat16" if version >= (8, 0) else "float16" if version >= (7, 0) else "float32"
    cpu_info = Path("/proc/cpuinfo")
    has_bfloat16 = cpu_info.exists() and re.search(r"\b(avx512|amx)_bf16\b", cpu_info.read_text())
    uses_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "bfloat16" if has_bfloat16 and uses_onednn else "float32"


@functools.cache
def _get_mirrored_strategy(*devices: str) -> tf.distribute.Strategy:
    """One for each process: two would give their collective ops the same keys."""
    return tf.distribute.MirroredStrategy(list(devices))


def _create_strategy(settings: HardwareSettings, gpu_count: int) -> tf.distribute.Strategy:
    name, worker_count = settings.strategy, _count_configured_workers()
    if name == "auto":
        local_name = "mirrored" if max(gpu_count, settings.cpu_replicas) > 1 else "one_device"
        name = "multi_worker" if worker_count > 1 else local_name
    if settings.cpu_replicas > 1:
        if gpu_count or name != "mirrored":
            raise UserError("--cpu_replicas is for --strategy=mirrored on a machine without GPUs.")
        tf.config.set_logical_device_configuration(
            tf.config.list_physical_devices("CPU")[0],
            [tf.config.LogicalDeviceConfiguration()] * settings.cpu_replicas,
        )
    if name == "multi_worker":
        if not worker_count:
            raise UserError("--strategy=multi_worker needs the workers' addresses in TF_CONFIG.")
        handler = signal.getsignal(signal.SIGTERM)
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        signal.signal(signal.SIGTERM, handler)  # the strategy installs one that ignores the signal
        return strategy
    devices = [x.name for x in tf.config.list_logical_devices("GPU" if gpu_count else "CPU")]
    if name == "mirrored":
        return _get_mirrored_strategy(*devices)
    return tf.distribute.OneDeviceStrategy(devices[0])


class Cluster:
    """Must be created before any TensorFlow op runs."""

    def __init__(self, settings: HardwareSettings) -> None:
        validate_gpu_access()
        gpus = tf.config.list_physical_devices("GPU")
        self.strategy = _create_strategy(settings, len(gpus))
        self.replica_count: int = self.strategy.num_replicas_in_sync
        self.hardware = Hardware(bool(gpus), self.replica_count, detect_precision(gpus))
        self._local_replica_count = len(self.strategy.extended.worker_devices)
        self.worker_count = self.replica_count // self._local_replica_count
        self._all_reduce = graph_function(self._sum_over_replicas, tf.TensorSpec([None], "float64"))
        self.worker_index = 0
        if self.worker_count > 1:
            resolver = self.strategy.cluster_resolver
            chief_count = len(resolver.cluster_spec().as_dict().get("chief", []))
            self.worker_index = resolver.task_id + chief_count * (resolver.task_type == "worker")
        self.is_chief = self.worker_index == 0

    def _sum_over_replicas(self, values: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (values,)), None)

    def sum_over_workers(self, *values: float) -> list[float]:
        """Waits for all workers, and returns the sums of the `values` that they pass."""
        if self.worker_count == 1:
            return list(values)
        sums = self._all_reduce(np.array(values, np.float64)).numpy()
        return (sums / self._local_replica_count).tolist()

    def __str__(self) -> str:
        device = "GPU" if self.hardware.has_gpu else "CPU"
        return f"{self.replica_count} {device} replica(s) on {self.worker_count} worker(s)"
