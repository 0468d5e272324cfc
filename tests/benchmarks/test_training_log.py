import sys

import pytest

from benchmarks.processes import Command
from benchmarks.training_log import TrainingLog, follow_training
from subchar_tf.core.errors import UserError

OUR_LINE = "step 50, epoch 0.25, loss 5.125, 1,234,567 tokens/s, 00:10 left"
EOLE_LINE = (
    "[2027-01-08 15:10:00,123 INFO] Step 50/ 4000; acc: 1.5; ppl: 99.00; lr: 2.00e-03; "
    "sents:    9600; bsz: 15000/11000/480; 2000000/1234567 tok/s;      3 sec;"
)


def parse_lines(*lines):
    log = TrainingLog()
    for seconds, line in enumerate(lines, 1):
        log.parse_line(line, seconds)
    return log


@pytest.mark.parametrize("line", [OUR_LINE, EOLE_LINE])
def test_parse_line_reads_step_and_target_throughput(line):
    assert parse_lines(line).windows == [(50, 1, 1234567)]


def test_parse_line_reads_checkpoints():
    eole_line = "Saving optimizer and weights to step_600, and symlink to model"
    log = parse_lines("step 500: dev BLEU 31.25, chrF 28.00 (best)", eole_line)
    assert log.checkpoints == [(500, 1, 31.25), (600, 2, 0)]


def test_parse_line_rejects_skipped_batch():
    with pytest.raises(UserError, match="out of memory"):
        parse_lines("Step 3, CUDA OOM - batch removed")


def test_steady_speeds_omit_compilation():
    speeds = enumerate([900, 20, 1000, 30, 950], 1)
    log = parse_lines(*(f"step {10 * index}, {speed} tokens/s" for index, speed in speeds))
    assert log.list_steady_speeds() == [1000, 950]
    assert log.compute_step_seconds() == 0.1


def test_follow_training_kills_trainer_and_workers_at_timeout():
    code = "import os, time; os.fork(); time.sleep(600)"  # both processes hold the output pipe
    with pytest.raises(UserError, match="timeout"):
        follow_training(Command([sys.executable, "-c", code]), lambda _: False, timeout=0.3)
