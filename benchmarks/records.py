"""Builds records from synthetic corpora, and prints the time and memory of each build.

python benchmarks/records.py 1000000 10000000 [flags of tfrecords_builder]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from tabulate import tabulate

_BLOCK_SIZE = 50_000
_SIDES = (("source", "ja", 40, 0.6), ("target", "zh", 28, 0))
_KANA, _HAN = np.arange(0x3042, 0x3093), np.arange(0x4E00, 0x4E00 + 3000)


def _generate_text(rng: np.random.Generator, count: int, max_length: int, kana_ratio: float) -> str:
    """Returns `count` random lines of half to all of `max_length`, with Zipfian Han counts."""
    shape = (count, max_length + 1)
    code_points = _HAN[(len(_HAN) ** rng.random(shape)).astype(int) - 1]
    code_points = np.where(rng.random(shape) < kana_ratio, rng.choice(_KANA, shape), code_points)
    if kana_ratio:
        code_points[:, 0] = _KANA[0]
    lengths = rng.integers(max_length // 2, max_length + 1, count)
    code_points[np.arange(count), lengths] = ord("\n")
    mask = np.arange(max_length + 1) <= lengths[:, None]
    return code_points[mask].astype("<u4").tobytes().decode("utf-32-le")


def write_corpus(directory: Path, pair_count: int) -> list[str]:
    """Writes distinct pairs of 30 and 21 characters on average, and returns their flags."""
    rng, flags = np.random.default_rng(0), []
    for side, language, max_length, kana_ratio in _SIDES:
        path = directory / f"train.{language}"
        with path.open("w", encoding="utf-8") as file:
            for start in range(0, pair_count, _BLOCK_SIZE):
                line_count = min(_BLOCK_SIZE, pair_count - start)
                file.write(_generate_text(rng, line_count, max_length, kana_ratio))
        flags.append(f"--train_{side}={path}")
    return flags


def measure_build(pair_count: int, flags: list[str]) -> list[str]:
    """Returns the table row of one build."""
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-m", "tfrecords_builder", f"--data_dir={directory}/data"]
        command += [*write_corpus(Path(directory), pair_count), *flags]
        start_time = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        seconds = time.perf_counter() - start_time
        if status:
            sys.exit("The build failed.")
        shards = json.loads(Path(directory, "data/manifest.json").read_bytes())["shards"]
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    values = (pair_count, sum(shards.values()), seconds, usage.ru_utime + usage.ru_stime, megabytes)
    return list(map(format, values, (",", ",", ".1f", ".1f", ",.0f")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("pairs", type=int, nargs="+")
    arguments, flags = parser.parse_known_args()
    rows = [measure_build(pair_count, flags) for pair_count in arguments.pairs]
    header = ["pairs", "records", "seconds", "CPU seconds", "peak MB"]
    print(tabulate(rows, header, "pipe", stralign="right", disable_numparse=True))


if __name__ == "__main__":
    main()
