"""Aggregates the runs of a cell into one row, and tests it against its baseline."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from subchar_tf.core import files
from subchar_tf.formats.plain_text import read_aligned
from subchar_tf.metrics import compute_paired_p_value
from trainer.experiment.grid import Cell
from trainer.experiment.runs import RunResult


def _read_translations(report: Mapping[str, Any]) -> list[str]:
    """Returns one translation per line, including the empty ones."""
    return files.read_bytes(report["translations"]).decode().split("\n")[:-1]


def _summarize_run(result: RunResult) -> dict[str, Any]:
    (_, report), *extra_reports = result.reports.items()
    slices = report["slices"] | dict(extra_reports)
    return {
        "job_dir": result.run.job_dir,
        "bleu": report["bleu"]["score"],
        "chrf": report["chrf"]["score"],
        **result.training_stats,
        "translated_per_second": report["sentences_per_second"],
        "composed_share": report["composed_share"],
        "slices": {name: scores["bleu"]["score"] for name, scores in slices.items()},
    }


def _compute_p_value(results: Sequence[RunResult], baselines: Sequence[RunResult]) -> float | None:
    """Returns the maximum over paired seeds, or None if the runs have different references."""
    p_values = []
    for result, baseline in zip(results, baselines):
        split, flags = next(iter(result.run.evaluation_flags.items()))
        if flags["reference"] != baseline.run.evaluation_flags[split]["reference"]:
            return None
        references = [line for _, line in read_aligned(flags["source"], flags["reference"])]
        report, language = result.reports[split], result.reports[split]["target_lang"]
        baseline_lines, lines = map(_read_translations, (baseline.reports[split], report))
        p_values.append(compute_paired_p_value(baseline_lines, lines, references, language))
    return max(p_values)


def summarize_cell(
    cell: Cell, baseline: Cell, results_by_cell: Mapping[str, Sequence[RunResult]]
) -> dict[str, Any]:
    """Returns the row of `cell` in `results.<split>.json`, with means over its seeds."""
    results, baselines = results_by_cell[cell.name], results_by_cell[baseline.name]
    summaries = [_summarize_run(result) for result in results]
    report = next(iter(results[0].reports.values()))
    metrics = [name for name, value in summaries[0].items() if isinstance(value, int | float)]
    slices = [summary["slices"] for summary in summaries]
    return {
        "name": cell.name,
        "flags": dict(cell.flags),
        **{name: statistics.fmean(summary[name] for summary in summaries) for name in metrics},
        "slices": {name: statistics.fmean(bleu[name] for bleu in slices) for name in slices[0]},
        "baseline": baseline.name,
        "p_value": None if cell is baseline else _compute_p_value(results, baselines),
        "published": cell.published_bleu,
        "signatures": {name: report[name]["signature"] for name in ("bleu", "chrf")},
        "seeds": dict(zip(cell.seeds, summaries)),
    }
