"""Times greedy translation through the Python API, the command and the REST server."""

import functools
import json
import urllib.request

from benchmarks.processes import CORE_COUNT, build_command
from benchmarks.report import Measurement
from benchmarks.timing import Timing, time_batches, time_call
from benchmarks.translation import GREEDY_BATCHES, SINGLE_SENTENCES
from benchmarks.workspace import Workspace
from subchar_tf.job.export_layout import read_metadata
from subchar_tf.translator import Translator

_BULK_TASK = "Translating all at once, greedy"


def _post_request(base_url: str, lines: list[str]) -> list[str]:
    body = json.dumps({"instances": lines}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # no proxy for loopback
    with opener.open(f"{base_url}v1/models/translator:predict", body) as response:
        return [row["translation"] for row in json.load(response)["predictions"]]


def run_interfaces(workspace: Workspace) -> None:
    job_dir, lines = workspace.settings.job_dir, workspace.source_sentences

    def add_timing(task: str, name: str, timing: Timing, precision: str, notes: str = "") -> None:
        speed, bleu = len(timing.result) / timing.seconds, workspace.compute_bleu(timing.result)
        workspace.report.add(Measurement(task, name, speed, "sentences/s", precision, notes, bleu))

    translate, name = Translator.load(job_dir, beam_size=1).translate, "`Translator.translate`"
    timing = time_batches(translate, SINGLE_SENTENCES.select_lines(lines), 1)
    add_timing(SINGLE_SENTENCES.task, name, timing, "float32")
    add_timing(_BULK_TASK, name, time_batches(translate, lines, len(lines)), "float32")

    command = build_command("trainer.translate", model_dir=job_dir, beam_size=1)
    timing = time_call(command.run, lines)
    add_timing(_BULK_TASK, "`trainer.translate`", timing, "float32", "including start-up")

    export_path = workspace.prepare_export(job_dir, 1)
    precision = read_metadata(export_path)["precision"]
    with build_command("export.serve", model_dir=export_path, port=0).start() as server:
        post = functools.partial(_post_request, server.read_line().split()[-1])
        for mode in (SINGLE_SENTENCES, GREEDY_BATCHES):
            client_count = min(mode.batch_size, CORE_COUNT)
            timing = time_batches(post, mode.select_lines(lines), mode.batch_size, client_count)
            add_timing(mode.task, "`export.serve`", timing, precision, "REST on loopback")
