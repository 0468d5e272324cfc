import threading

from subchar_tf.core.backend import tf
from subchar_tf.inference import parallel_runner
from subchar_tf.inference.parallel_runner import CHUNK_SIZE, ParallelRunner


def test_parallel_runner_runs_chunks_concurrently(monkeypatch):
    monkeypatch.setattr(parallel_runner, "_get_thread_count", lambda: 2)
    monkeypatch.setattr(parallel_runner, "graph_function", lambda function, *_: function)
    barrier = threading.Barrier(2, timeout=60)

    def wait_at_barrier(text, seed):
        return {"arrival_index": tf.fill(tf.shape(text), barrier.wait())}

    rows = ParallelRunner(wait_at_barrier)(["a"] * 2 * CHUNK_SIZE)
    assert {row["arrival_index"] for row in rows} == {0, 1}
