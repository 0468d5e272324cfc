import sys

import pytest

from benchmarks.processes import Command
from benchmarks.throughput import TrainerSpec, measure_throughput
from subchar_tf.core.errors import UserError


def build_trainer(code):
    command = Command([sys.executable, "-uc", code])
    return TrainerSpec("stub", command, r"(?P<tokens>\d+) tokens/s", r"(\d+) weights")


def test_measure_throughput_skips_first_interval_and_stops_trainer():
    code = """
import itertools, sys
print("1,234 weights, bfloat16", file=sys.stderr)
for interval in itertools.count(1):
    print(f"{interval},000 tokens/s", file=sys.stderr)
"""
    assert measure_throughput(build_trainer(code), step_count=30)[1:4] == (1234, "bfloat16", 3000)


def test_measure_throughput_reports_log_of_failed_trainer():
    with pytest.raises(UserError, match=r"failed:\nno corpus"):
        measure_throughput(build_trainer("raise SystemExit('no corpus')"), step_count=10)
