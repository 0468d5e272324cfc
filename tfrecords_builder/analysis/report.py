"""Runs the analysis and reports it as a Markdown table, as JSON and as plots."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from tqdm import tqdm

from subchar_tf.core import files
from subchar_tf.core.console import log_message
from subchar_tf.core.markdown import format_markdown_table
from subchar_tf.formats.plain_text import Pair
from tfrecords_builder.analysis.settings import AnalysisSettings
from tfrecords_builder.analysis.statistics import compute_statistics
from tfrecords_builder.vocabulary.settings import VocabularySettings

FORMAT_VERSION = 1
_SIDE_COLUMNS = (  # heading, JSON key, format
    ("pieces", "pieces_used", ","),
    ("mean", "mean_length", ".1f"),
    ("max", "max_length", ","),
    ("repeated", "repeated_in_sentence", ".1%"),
)


def _format_table(rows: Sequence[Mapping[str, Any]], languages: Sequence[str]) -> str:
    columns = {"granularity": [row["name"] for row in rows]}
    for heading, key, spec in _SIDE_COLUMNS:
        for language in languages:
            columns[f"{language} {heading}"] = [format(row[language][key], spec) for row in rows]
    columns["pair repeated"] = [f"{row['repeated_in_pair']:.1%}" for row in rows]
    columns["sharing rate"] = [f"{row['sharing_rate']:.1%}" for row in rows]
    table = format_markdown_table(list(columns), zip(*columns.values()), "right")
    notes = [
        f"{row['name']}, {language}: F1 against the word tokenizer is "
        "{word_f1:.1%} for words and {boundary_f1:.1%} for boundaries.".format(**row[language])
        for row in rows
        for language in languages
        if "word_f1" in row[language]
    ]
    return "\n".join([table, "", *notes]).strip()


def run_analysis(
    pairs: Sequence[Pair],
    languages: tuple[str, str],
    granularities: Sequence[VocabularySettings],
    settings: AnalysisSettings,
) -> str:
    """Returns the table or JSON to print, and writes `settings.output_dir` if it is set."""
    progress_bar = tqdm(granularities, "Measuring", disable=None, leave=False)
    results = [compute_statistics(pairs, granularity, languages) for granularity in progress_bar]
    rows = [result.metrics for result in results]
    content = {"pairs": len(pairs), "languages": languages, "granularities": rows}
    document = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2)
    if settings.output_dir:
        from tfrecords_builder.analysis import plots

        outputs = {
            "analysis.json": document + "\n",
            "frequencies.svg": plots.plot_frequencies(results, languages),
            "shared_pieces.svg": plots.plot_shared_pieces(results, languages),
        }
        for name, text in outputs.items():
            files.write_file(files.join(settings.output_dir, name), text)
        log_message(f"Wrote {', '.join(outputs)} to {settings.output_dir}.")
    return document if settings.json else _format_table(rows, languages)
