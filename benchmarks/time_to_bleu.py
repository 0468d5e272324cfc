"""Trains OpenNMT-tf for --peer_steps, then subchar-tf until it reaches the same dev BLEU.

Both runs are long, may be resumed and may share the machine. Each duration is therefore the
steps or tokens processed, divided by the throughput that the part `training` measured.
"""

import math
from pathlib import Path

from benchmarks.peers import token_files
from benchmarks.peers.opennmt import build_opennmt_command
from benchmarks.processes import build_command
from benchmarks.report import SECONDS, Measurement
from benchmarks.training import MODEL, load_speeds
from benchmarks.workspace import Workspace
from subchar_tf.job.checkpoints import CheckpointStore

_VALIDATION_COUNT = 10


def _measure_opennmt_bleu(workspace: Workspace) -> float:
    steps, corpus = workspace.settings.peer_steps, token_files.prepare_peer_corpus(workspace)
    vocabulary = workspace.prepare_dataset().vocabularies.target
    job_dir = workspace.get_cache_path("opennmt-job", steps)

    def run_opennmt(*arguments: str) -> None:
        build_opennmt_command(corpus, job_dir, MODEL, steps, *arguments, use_onednn=True).run()

    def translate_dev_set(directory: Path) -> None:
        source, output = directory / "source", directory / "output"
        lines = token_files.encode_lines(vocabulary, workspace.dev_texts[0])
        token_files.write_lines(source, lines)
        run_opennmt("infer", f"--features_file={source}", f"--predictions_file={output}")

    # OpenNMT-tf resumes an unfinished job, but fails on a finished one.
    workspace.build_cached("opennmt-trained", steps, lambda _: run_opennmt("train"))
    output = workspace.build_cached("opennmt-dev", steps, translate_dev_set) / "output"
    translations = token_files.decode_lines(vocabulary, output.read_text().splitlines())
    return workspace.compute_bleu(translations)


def run_peer_bleu(workspace: Workspace) -> None:
    steps, bleu = workspace.settings.peer_steps, _measure_opennmt_bleu(workspace)
    workspace.report.add(Measurement("Training", "OpenNMT-tf", steps, "steps", "float32", "", bleu))


def _train_subchar(workspace: Workspace, data_dir: str) -> str:
    steps = workspace.settings.our_steps
    job_dir = str(workspace.get_cache_path("our-job", steps))
    flags = {"model": MODEL, "size": "small", "train_steps": steps, "export": False}
    flags["validate_every"] = math.ceil(steps / _VALIDATION_COUNT)
    flags["keep_checkpoints"] = _VALIDATION_COUNT
    build_command("trainer.task", data_dir=data_dir, job_dir=job_dir, **flags).run()
    return job_dir


def run_time_to_bleu(workspace: Workspace) -> None:
    settings, report = workspace.settings, workspace.report
    dataset, speeds = workspace.prepare_dataset(), load_speeds(workspace)
    target_bleu = settings.target_bleu or _measure_opennmt_bleu(workspace)
    task = f"Time to OpenNMT-tf's greedy dev BLEU at {settings.peer_steps:,} steps"
    seconds = settings.peer_steps / speeds["opennmt_steps"]
    notes = "steps ÷ measured speed" + ("; BLEU from --target_bleu" if settings.target_bleu else "")
    baseline = Measurement(task, "OpenNMT-tf", seconds, SECONDS, "float32", notes, target_bleu)
    report.add(baseline)

    store = CheckpointStore(settings.timed_job_dir or _train_subchar(workspace, dataset.directory))
    states = [store.read_state(step) for step in store.list_steps()]
    states = [state for state in states if state["validated_step"] == state["step"]]
    state = next((state for state in states if state["dev_bleu"] >= target_bleu), states[-1])
    token_count = state["passes"] * (dataset.manifest.pieces["target"] + dataset.pair_count)
    seconds, bleu = token_count / speeds["our_tokens"], state["dev_bleu"]
    notes = f"tokens of {state['step']:,} steps ÷ measured speed; "
    notes += f"{state['seconds']:,.0f} s of wall time, with validation"
    result = Measurement(task, "subchar-tf", seconds, SECONDS, speeds["precision"], notes, bleu)
    if bleu >= target_bleu:
        report.compare(report.add(result), baseline)
    else:
        report.add(result._replace(notes=f"BLEU not reached; {notes}"))
