"""The scalars of training, averaged between summaries."""

import dataclasses
import functools
import math
import time
from collections.abc import Sequence

import numpy as np

from subchar_tf.core.backend import tf
from trainer.engine.train_step import StepState

_PROBE_SIZE, _PROBE_COUNT = 4096, 20


@functools.cache
def measure_peak_flops(precision: str) -> float:
    """Returns the FLOP/s of the first GPU on large matrix products in `precision`."""
    with tf.device("GPU:0"):
        matrix = tf.cast(tf.random.stateless_normal([_PROBE_SIZE] * 2, [0, 0]), precision)
        for _ in range(2):  # the first round initializes cuBLAS
            start_time = time.perf_counter()
            for _ in range(_PROBE_COUNT):
                product = matrix @ matrix
            product[0, 0].numpy()
    return _PROBE_COUNT * 2 * _PROBE_SIZE**3 / (time.perf_counter() - start_time)


@dataclasses.dataclass
class MetricsAccumulator:
    """The host's sums since the last summary. The device's are in its `StepState`."""

    step_count: int = 0
    seconds: float = 0.0  # without validation and checkpoints
    input_seconds: float = 0.0
    position_counts: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(3, int))

    def compute_means(self, state: StepState, term_names: Sequence[str]) -> dict[str, float]:
        means = {
            "speed/target_tokens_per_second": state.token_sum / self.seconds,
            "speed/padding_share": 1 - self.position_counts[:2].sum() / self.position_counts[2],
            "speed/input_wait_share": self.input_seconds / self.seconds,
            "train/skipped_steps": self.step_count - state.applied_count,
            "train/learning_rate": state.learning_rate,
        }
        if state.applied_count:
            loss, cross_entropy, token_count, *terms = state.loss_sums
            means["train/loss"] = loss / token_count
            means["train/perplexity"] = math.exp(min(cross_entropy / token_count, 50))
            means["train/gradient_norm"] = state.gradient_norm_sum / state.applied_count
            for name, loss, token_count in zip(term_names, terms[::2], terms[1::2]):
                if token_count:
                    means[f"loss/{name}"] = loss / token_count
        return means

    def compute_gpu_means(
        self, token_flops: Sequence[float], peak_flops: float
    ) -> dict[str, float]:
        """`token_flops` is the work for a source and for a target position."""
        flops = np.dot(self.position_counts[:2], token_flops) / self.seconds
        gpus = tf.config.list_logical_devices("GPU")
        peaks = [tf.config.experimental.get_memory_info(gpu.name)["peak"] for gpu in gpus]
        return {
            "speed/model_flop_utilization": flops / peak_flops,
            "speed/peak_device_memory_gib": max(peaks) / 2**30,
        }
