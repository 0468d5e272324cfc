"""Runs a CTranslate2 model."""

from typing import Any

import ctranslate2

from benchmarks.timing import TranslateFunction, serve_timing_requests


def load_model(
    beam_size: int, max_batch_size: int, length_ratio: float, length_offset: int, **options: Any
) -> TranslateFunction:
    """`options` are the arguments of `ctranslate2.Translator`."""
    translator = ctranslate2.Translator(**options)

    def translate(lines: list[str]) -> list[str]:
        rows = [line.split() for line in lines]
        max_length = int(length_ratio * max(map(len, rows))) + length_offset
        results = translator.translate_batch(
            rows, beam_size=beam_size, max_batch_size=max_batch_size, max_decoding_length=max_length
        )
        return [" ".join(result.hypotheses[0]) for result in results]

    return translate


if __name__ == "__main__":
    serve_timing_requests(load_model)
