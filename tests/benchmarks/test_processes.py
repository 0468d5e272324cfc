import json
import sys

import pytest

from benchmarks.processes import Command
from benchmarks.timing import Timing
from subchar_tf.core.errors import UserError


def test_worker_process_translates_batches_in_order():
    code = """
from benchmarks.timing import serve_timing_requests
serve_timing_requests(lambda suffix: lambda lines: [line + suffix * len(lines) for line in lines])
"""
    request = {"lines": list("甲乙丙丁戊"), "batch_size": 2, "client_count": 2}
    with Command([sys.executable, "-uc", code]).start() as worker:
        response = worker.send_request(json.dumps(request | {"model": {"suffix": "!"}}))
    assert Timing(*json.loads(response)).result == ["甲!!", "乙!!", "丙!!", "丁!!", "戊!"]


def test_worker_process_reports_log_after_exit():
    command = Command([sys.executable, "-uc", "raise SystemExit('no model')"])
    with pytest.raises(UserError, match=r"failed:\nno model"), command.start() as worker:
        worker.send_request("x" * 1_000_000)
