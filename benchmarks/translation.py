"""Compares exported SavedModels with the peers, which run the weights of `--job_dir`."""

import contextlib
import json
from typing import NamedTuple

from benchmarks.backends import BEAM_SIZE, Backend, WorkerConfig, prepare_backends
from benchmarks.processes import WorkerProcess
from benchmarks.report import Measurement
from benchmarks.timing import Timing
from benchmarks.workspace import Workspace
from subchar_tf.core.console import log_message


class Mode(NamedTuple):
    task: str
    batch_size: int
    beam_size: int

    def select_lines(self, lines: list[str]) -> list[str]:
        return lines if self.batch_size > 1 else lines[: len(lines) // 4]


SINGLE_SENTENCES = Mode("Translating one sentence at a time, greedy", 1, 1)
GREEDY_BATCHES = Mode("Translating batches of 32, greedy", 32, 1)
_BEAM_BATCHES = Mode(f"Translating batches of 32, beam {BEAM_SIZE}", 32, BEAM_SIZE)
_MODES = (SINGLE_SENTENCES, GREEDY_BATCHES, _BEAM_BATCHES)
_TRIAL_SENTENCE_COUNT = 128
_COMPARISONS = (  # subchar-tf model size, peer backend, modes
    ("small", "float32", _MODES),
    ("small", "int8", (GREEDY_BATCHES, _BEAM_BATCHES)),
    ("small", "opennmt", _MODES),
    ("fast", "float32", (SINGLE_SENTENCES,)),
    ("fast", "int8", _MODES),
)


def _measure_worker(
    config: WorkerConfig, worker: WorkerProcess, mode: Mode, lines: list[str], use_cpu_time: bool
) -> tuple[float, list[str]]:
    """Returns the sentences per second and the translations."""
    lines, client_count = mode.select_lines(lines), min(config.client_count, mode.batch_size)
    request = {"lines": lines, "batch_size": mode.batch_size, "client_count": client_count}
    request["model"] = config.model_options[mode.beam_size]
    timing = Timing(*json.loads(worker.send_request(json.dumps(request))))
    return len(lines) / (timing.cpu_seconds if use_cpu_time else timing.seconds), timing.result


def _measure_backend(workspace: Workspace, backend: Backend) -> dict[Mode, Measurement]:
    """Measures each mode with the configuration of `backend` that is fastest in a trial."""
    lines, use_cpu_time = backend.encode(workspace.source_sentences), workspace.settings.cpu_time
    configs, trial_lines, results = backend.configs, lines[:_TRIAL_SENTENCE_COUNT], {}
    with contextlib.ExitStack() as stack:
        workers = [(config, stack.enter_context(config.command.start())) for config in configs]
        for config, worker in workers:  # so that no worker is loading while another is timed
            _measure_worker(config, worker, SINGLE_SENTENCES, lines[:4], use_cpu_time)
        for mode in _MODES:
            speeds = {
                config.name: _measure_worker(config, worker, mode, trial_lines, use_cpu_time)[0]
                for config, worker in workers
            }
            log_message("; ".join(f"{name}: {speed:.0f}" for name, speed in speeds.items()))
            config, worker = max(workers, key=lambda pair: speeds[pair[0].name])
            speed, output = _measure_worker(config, worker, mode, lines, use_cpu_time)
            bleu = workspace.compute_bleu(backend.decode(output))
            result = Measurement(mode.task, backend.name, speed, "sentences/s", backend.precision)
            results[mode] = workspace.report.add(result._replace(notes=config.name, bleu=bleu))
    return results


def run_translation(workspace: Workspace) -> None:
    backends = prepare_backends(workspace)
    results = {name: _measure_backend(workspace, backend) for name, backend in backends.items()}
    for size, peer, modes in _COMPARISONS:
        if size in results and peer in results:
            for mode in modes:
                workspace.report.compare(results[size][mode], results[peer][mode])
