"""Timing functions. Imports only the standard library, to run in the peers' environments."""

import functools
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

TranslateFunction = Callable[[list[str]], list[str]]


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # of this process
    result: Any


def time_call(function: Callable[..., Any], *arguments: Any) -> Timing:
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return Timing(time.perf_counter() - start_time, time.process_time() - start_cpu_time, result)


def time_batches(
    translate: TranslateFunction, lines: list[str], batch_size: int, client_count: int = 1
) -> Timing:
    """Translates `lines` in order, with `client_count` concurrent batches of `batch_size`."""
    batches = [lines[start : start + batch_size] for start in range(0, len(lines), batch_size)]
    translate(lines[:1])  # excludes graph tracing and optimization from the timing
    with ThreadPoolExecutor(client_count) as pool:
        return time_call(lambda: [line for batch in pool.map(translate, batches) for line in batch])


def serve_timing_requests(load_model: Callable[..., TranslateFunction]) -> None:
    """Calls `time_batches` per JSON line of input, whose "model" holds `load_model`'s arguments."""
    load_model = functools.cache(load_model)
    for request in map(json.loads, sys.stdin):
        translate = load_model(**request.pop("model"))
        print(json.dumps(time_batches(translate, **request)), flush=True)
