"""Writes an experiment's results as JSON, as a Markdown table and as a plot."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from subchar_tf.core import files
from subchar_tf.core.markdown import escape_markdown, format_markdown_table
from trainer.experiment.settings import ExperimentSettings

FORMAT_VERSION = 1
Rows = Sequence[Mapping[str, Any]]  # the results of `summarize_cell`

_METRIC_COLUMNS = (  # heading, JSON key, format
    ("p", "p_value", ".3f"),
    ("chrF", "chrf", ".2f"),
    ("published", "published", ".2f"),
    ("composes", "composed_share", ".2%"),
    ("minutes", "minutes", ".1f"),
    ("trained/s", "trained_per_second", ",.0f"),
    ("translated/s", "translated_per_second", ",.0f"),
)
_CAPTION = """Means over seeds on the {split} set, ± the standard deviation. p: paired bootstrap
of BLEU against the first entry of the last axis, the maximum over the seeds. Speeds
count sentences. The last columns are BLEU by slice. Published scores come from
another corpus."""


def _format_bleu(row: Mapping[str, Any]) -> str:
    scores = [seed["bleu"] for seed in row["seeds"].values()]
    return f"{row['bleu']:.2f}" + (f" ± {statistics.stdev(scores):.2f}" if scores[1:] else "")


def _format_optional(value: float | None, spec: str) -> str:
    return "" if value is None else format(value, spec)


def format_markdown(title: str, split: str, rows: Rows) -> str:
    columns = {"run": [f"`{row['name']}`" for row in rows], "BLEU": list(map(_format_bleu, rows))}
    columns["seeds"] = [str(len(row["seeds"])) for row in rows]
    for heading, key, spec in _METRIC_COLUMNS:
        columns[heading] = [_format_optional(row[key], spec) for row in rows]
    for name in dict.fromkeys(name for row in rows for name in row["slices"]):
        columns[name] = [_format_optional(row["slices"].get(name), ".2f") for row in rows]
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = format_markdown_table(list(columns), zip(*columns.values()), "right")
    signatures = sorted({entry for row in rows for entry in row["signatures"].items()})
    footer = "".join(f"- {metric}: `{signature}`\n" for metric, signature in signatures)
    return "\n\n".join([f"# {escape_markdown(title)}", table, _CAPTION.format(split=split), footer])


def plot_bleu(title: str, rows: Rows) -> str:
    """Returns an SVG that shows each seed's BLEU and their mean, with one line per row."""
    from subchar_tf.core.charts import create_xy_chart, render_svg

    rows_by_y = list(enumerate(reversed(rows), 1))
    points = [(seed["bleu"], y) for y, row in rows_by_y for seed in row["seeds"].values()]
    chart = create_xy_chart(
        f"{title}: BLEU",
        ["#e69f00", "#0072b2"],
        height=120 + 22 * len(rows),
        stroke=False,
        xrange=(int(min(points)[0]), int(max(points)[0]) + 1),
        range=(0.5, len(rows) + 0.5),
        y_labels=[{"label": row["name"], "value": y} for y, row in rows_by_y],
    )
    chart.add("mean", [(row["bleu"], y) for y, row in rows_by_y], dots_size=5)
    chart.add("seed", points, dots_size=2.5)
    return render_svg([chart])


def write_reports(title: str, rows: Rows, settings: ExperimentSettings) -> str:
    """Writes `results.<split>.json`, `.svg` and `.md`, and returns the Markdown."""
    prefix = files.join(settings.experiment_dir, f"results.{settings.split}")
    files.write_json(f"{prefix}.json", FORMAT_VERSION, {"title": title, "rows": rows})
    files.write_file(f"{prefix}.svg", plot_bleu(title, rows))
    files.write_file(f"{prefix}.md", markdown := format_markdown(title, settings.split, rows))
    return markdown
