"""Translates standard input, line by line and in order.

python -m trainer.translate --model_dir=runs/ja-zh < source.txt > translation.txt
"""

import dataclasses
import itertools
import json
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from subchar_tf.core import cli
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import normalize_whitespace
from subchar_tf.core.settings import Settings, setting
from subchar_tf.decoding.settings import DecodingSettings, SamplingSettings
from subchar_tf.formats.settings import TextEncoding
from trainer.config.model_selection import ModelSelection

if TYPE_CHECKING:
    from subchar_tf.translator import Translation, Translator

_FIRST_CHUNK_SIZE, _CHUNK_SIZE = 32, 2048  # the first is small, so that output starts early
_READ_TIMEOUT_SECONDS = 0.05
_SEED_STRIDE = 7919  # between the sampling seeds of consecutive chunks

ResultChunks = Iterator[list[list["Translation"]]]  # each indexed by line, then by hypothesis


@dataclasses.dataclass(frozen=True)
class OutputSettings(Settings):
    """Output."""

    json: bool = setting(False, "Write one JSON object per line, with score and status.")
    score_target: str = setting("", "Do not translate: score this file's lines as translations.")


GROUPS = (ModelSelection, TextEncoding, OutputSettings, DecodingSettings, SamplingSettings)


def _read_chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    """Groups `lines` into chunks. Yields a partial chunk if reading the next line times out."""
    line_queue: queue.Queue[str | Exception] = queue.Queue(_CHUNK_SIZE)

    def enqueue_lines() -> None:
        try:
            for line in lines:
                line_queue.put(line)
            line_queue.put(StopIteration())
        except Exception as error:
            line_queue.put(error)

    threading.Thread(target=enqueue_lines, daemon=True).start()
    chunk: list[str] = []
    chunk_size = _FIRST_CHUNK_SIZE
    while True:
        try:
            item = line_queue.get(timeout=_READ_TIMEOUT_SECONDS if chunk else None)
        except queue.Empty:
            item = None
        if isinstance(item, str):
            chunk.append(item)
        if chunk and (len(chunk) == chunk_size or not isinstance(item, str)):
            yield chunk
            chunk, chunk_size = [], _CHUNK_SIZE
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item


def _run_model(
    translator: "Translator", sampling: SamplingSettings, encoding: TextEncoding, target_path: str
) -> ResultChunks:
    """Translates standard input, or scores it against `target_path` if that is not empty."""
    from subchar_tf.formats.plain_text import read_sentences, read_stream

    source_encoding, target_encoding = encoding.get_encodings()
    # Bypass sys.stdin: at exit, Python would wait for the lock that the blocked thread holds.
    stream = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    lines = read_stream(stream, "input", source_encoding)
    target_lines = read_sentences(target_path, target_encoding)
    for chunk_index, sources in enumerate(_read_chunks(map(normalize_whitespace, lines))):
        if target_path:
            targets = list(itertools.islice(target_lines, len(sources)))
            if len(targets) < len(sources):
                raise UserError(f"{target_path} has fewer lines than the input.")
            yield [[result] for result in translator.score(sources, targets)]
        elif sampling.temperature:
            seed = (sampling.seed + _SEED_STRIDE * chunk_index) % 2**31
            samples = translator.sample(sources, sampling.temperature, sampling.top_k, seed)
            yield [[sample] for sample in samples]
        else:
            yield translator.n_best(sources)
    if target_path and any(target_lines):  # trailing blank lines do not affect the alignment
        raise UserError(f"{target_path} has more lines than the input.")


def _format_line(hypotheses: list["Translation"], output: OutputSettings, n_best: int) -> str:
    rows = [dict(zip(("translation", "score", "status"), hypothesis)) for hypothesis in hypotheses]
    if n_best or output.json:
        return json.dumps(rows if n_best else rows[0], ensure_ascii=False)
    return f"{hypotheses[0].score:.6f}" if output.score_target else hypotheses[0].text


def _print_results(chunks: ResultChunks, output: OutputSettings, n_best: int) -> None:
    """Prints one line per input line. Raises `UserError` at the end if any was rejected."""
    from tqdm import tqdm

    line_number = rejected_count = 0
    is_interactive = sys.stdin.isatty() or sys.stdout.isatty()
    with tqdm(unit=" lines", disable=is_interactive or None, leave=False) as progress_bar:
        for chunk in chunks:
            for hypotheses in chunk:
                line_number += 1
                print(_format_line(hypotheses, output, n_best))
                if (status := hypotheses[0].status) != "ok":
                    rejected_count += status != "truncated"
                    log_message(f"warning: line {line_number}: {status}")
            sys.stdout.flush()
            progress_bar.update(len(chunk))
    if rejected_count:
        raise UserError(f"{rejected_count} line(s) were too long and have no result. Split them.")


def main(flags: cli.Flags) -> None:
    model, output = ModelSelection.from_flags(flags), OutputSettings.from_flags(flags)
    encoding, sampling = TextEncoding.from_flags(flags), SamplingSettings.from_flags(flags)
    search_flags = flags.keys() & {"beam_size", "n_best", "length_penalty", "coverage_penalty"}
    if sampling.temperature and search_flags:
        raise UserError(f"--temperature conflicts with --{min(search_flags)}. Remove one of them.")
    if flags.keys() & {"top_k", "seed"} and not sampling.temperature:
        raise UserError("--top_k and --seed apply only to sampling. Add --temperature=1.")

    from subchar_tf.core.backend import limit_intra_op_threads

    limit_intra_op_threads()
    translator = model.load_translator(DecodingSettings.select_fields(flags))
    chunks = _run_model(translator, sampling, encoding, output.score_target)
    _print_results(chunks, output, translator.settings.n_best)


if __name__ == "__main__":
    cli.run_command(main, __doc__, *GROUPS)
