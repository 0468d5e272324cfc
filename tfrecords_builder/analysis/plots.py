"""Plots piece frequencies and shared pieces as SVG."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from subchar_tf.core.charts import create_xy_chart, render_svg
from subchar_tf.core.markdown import escape_unprintable
from subchar_tf.decomposition.settings import LEVELS
from tfrecords_builder.analysis.statistics import CorpusStatistics

_LEVEL_COLORS = dict(zip(LEVELS, ["#000000", "#0072b2", "#009e73", "#e69f00", "#cc3311"]))
_MAX_LABELS = 60
_LABEL_EXTENT = (0.09, 0.045)  # as a fraction of each axis


def plot_frequencies(results: Sequence[CorpusStatistics], languages: Sequence[str]) -> str:
    """Plots each language's piece counts by rank, normalized as in the thesis's Table 3.4."""
    ranks, ticks = np.linspace(0, 1, 301), [0, 0.25, 0.5, 0.75, 1]
    colors = [_LEVEL_COLORS[result.settings.level] for result in results]
    options = {"width": 560, "height": 400, "show_dots": False, "range": (0, 1)}
    options |= {"x_title": "rank / pieces used", "y_title": "log count / log of the highest count"}
    charts = [
        create_xy_chart(language, colors, x_labels=ticks, y_labels=ticks, **options)
        for language in languages
    ]
    for settings, metrics, counts, _ in results:
        is_dashed = settings.merges and settings.level != "word"
        name = f"{metrics['name']} (dashed)" if is_dashed else metrics["name"]
        stroke_style = {"dasharray": "5, 3" if is_dashed else "none"}
        for chart, side_counts in zip(charts, counts):
            log_counts = np.log(np.quantile(side_counts[side_counts > 0], 1 - ranks))
            points = zip(ranks.tolist(), (log_counts / (log_counts[0] or 1)).tolist())
            chart.add(name, list(points), stroke_style=stroke_style)
    return render_svg(charts, column_count=2)


def _select_labels(result: CorpusStatistics, positions: np.ndarray) -> list[dict[str, Any]]:
    """Returns labeled points for the most frequent shared pieces, skipping overlapping labels."""
    shared_counts = result.counts.sum(0) * result.counts.all(0)
    points: list[dict[str, Any]] = []
    for piece_id in np.argsort(-shared_counts)[: min(_MAX_LABELS, np.count_nonzero(shared_counts))]:
        position = positions[piece_id]
        if all((abs(position - point["value"]) > _LABEL_EXTENT).any() for point in points):
            label = escape_unprintable(result.labels[piece_id])
            points.append({"value": tuple(position.tolist()), "label": label})
    return points


def plot_shared_pieces(results: Sequence[CorpusStatistics], languages: Sequence[str]) -> str:
    """Plots each piece at its counts in the two `languages`, with one panel per granularity."""
    max_exponent = max(len(str(result.counts.max())) for result in results)

    def scale_counts(counts: np.ndarray) -> np.ndarray:
        """Maps `counts` to [0, 1] on a log scale that has a position for 0."""
        return np.where(counts, np.log10(np.maximum(counts, 1)) + 0.5, 0) / (max_exponent + 0.5)

    tick_counts = {"0": 0} | {f"1e{power}": 10**power for power in range(max_exponent + 1)}
    tick_positions = scale_counts(np.array(list(tick_counts.values()))).tolist()
    ticks = [{"label": label, "value": value} for label, value in zip(tick_counts, tick_positions)]
    options = {"width": 420, "height": 420, "show_legend": False, "x_labels": ticks}
    options |= {"stroke": False, "dots_size": 1, "print_labels": True, "y_labels": ticks}
    options |= {"x_title": f"count in {languages[0]}", "y_title": f"count in {languages[1]}"}
    charts = []
    for result in results:
        title = f"{result.metrics['name']}: {result.metrics['sharing_rate']:.0%} shared"
        chart = create_xy_chart(title, ["#cc3311", "#66aadd", "#000000"], **options)
        positions, is_shared = scale_counts(result.counts).T, result.counts.all(0)
        for name, mask in (("unshared", result.counts.any(0) & ~is_shared), ("shared", is_shared)):
            # Merge coincident dots, which bounds the file size.
            chart.add(name, list(map(tuple, np.unique(positions[mask].round(2), axis=0).tolist())))
        chart.add("frequent", _select_labels(result, positions))
        charts.append(chart)
    return render_svg(charts, column_count=min(len(charts), 3))
