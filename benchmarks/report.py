"""Collects measurements and their ratios, and formats them as Markdown tables."""

from typing import NamedTuple

from subchar_tf.core.console import log_message
from subchar_tf.core.markdown import format_markdown_table

SECONDS = "s"


class Measurement(NamedTuple):
    task: str
    backend: str
    value: float
    unit: str
    precision: str = ""
    notes: str = ""  # the fastest configuration, or how the value was derived
    bleu: float | None = None

    def format_value(self) -> str:
        decimals = 2 if self.value < 10 else 1 if self.value < 100 else 0
        return f"{self.value:,.{decimals}f} {self.unit}"

    def __str__(self) -> str:
        bleu = "" if self.bleu is None else f"BLEU {self.bleu:.1f}"
        details = ", ".join(filter(None, [self.backend, self.precision, bleu]))
        return f"{self.format_value()} ({details})"


class Report:
    def __init__(self) -> None:
        self._measurement_rows: list[list[str]] = []
        self._comparison_rows: list[list[str]] = []

    def add(self, measurement: Measurement) -> Measurement:
        """Logs, records and returns `measurement`."""
        task, backend, _, _, precision, notes, bleu = measurement
        log_message(f"{task}: {measurement} {notes}")
        value, score = measurement.format_value(), "" if bleu is None else f"{bleu:.1f}"
        self._measurement_rows.append([task, backend, precision, value, score, notes])
        return measurement

    def add_failure(self, task: str, backend: str, notes: str) -> None:
        log_message(f"{task}: {backend} failed: {notes}")
        self._measurement_rows.append([task, backend, "", "failed", "", notes])

    def compare(self, result: Measurement, baseline: Measurement) -> None:
        """Records `result` / `baseline`, inverted for durations so that above 1 means faster."""
        ratio = (result.value / baseline.value) ** (-1 if result.unit == SECONDS else 1)
        self._comparison_rows.append([result.task, str(result), str(baseline), f"{ratio:.2f}×"])
        log_message(f"{result.task}: {ratio:.2f}× {baseline.backend}")

    def format_tables(self) -> str:
        tables = (
            (("task", "subchar-tf", "baseline", "ratio"), self._comparison_rows),
            (("task", "backend", "precision", "measured", "BLEU", "notes"), self._measurement_rows),
        )
        return "\n".join(format_markdown_table(head, rows) + "\n" for head, rows in tables if rows)
