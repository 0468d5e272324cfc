"""Runs the commands of subchar-tf and of the peers as subprocesses."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from subchar_tf.core.errors import UserError

REPOSITORY_ROOT = Path(__file__).parent.parent
CORE_COUNT = len(os.sched_getaffinity(0))


class WorkerProcess:
    """Exchanges lines with a running process. The end of its output raises `EOFError`."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self._stdin, self._stdout = process.stdin, process.stdout
        self._process, self.output = process, ""  # `output` holds all lines read so far

    def kill(self) -> None:
        """Kills the process and its descendants, such as data loader workers."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def read_lines(self) -> Iterator[str]:
        """Yields lines until the process exits. Only a nonzero exit status raises `EOFError`."""
        try:
            while True:
                yield self.read_line()
        except EOFError:
            if self._process.wait():
                raise

    def read_line(self) -> str:
        if not (line := self._stdout.readline()):
            raise EOFError(self.output)
        self.output += line
        return line

    def send_request(self, line: str) -> str:
        """Writes `line` and returns the response line."""
        # Bypass the buffer of stdin, so that a dead process raises only the `EOFError`.
        with contextlib.suppress(BrokenPipeError), open(os.dup(self._stdin.fileno()), "wb") as pipe:
            pipe.write(f"{line}\n".encode())
        return self.read_line()


class Command(NamedTuple):
    arguments: Sequence[str | Path]
    environment: Mapping[str, str] = {}

    def _build_popen_options(self) -> dict[str, Any]:
        paths = filter(None, [str(REPOSITORY_ROOT), os.environ.get("PYTHONPATH")])
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), **self.environment}
        return {"args": self.arguments, "env": environment, "encoding": "utf-8"}

    def _build_error(self, log: str) -> UserError:
        return UserError(f"{' '.join(map(str, self.arguments))} failed:\n{log[-2000:]}")

    def run(self, input_lines: Sequence[str] = ()) -> list[str]:
        """Runs to completion on `input_lines`, and returns the output lines."""
        text = "".join(f"{line}\n" for line in input_lines)
        process = subprocess.run(input=text, capture_output=True, **self._build_popen_options())
        if process.returncode:
            raise self._build_error(process.stderr)
        return process.stdout.split("\n")[:-1]

    @contextlib.contextmanager
    def start(
        self, *, merge_stderr: bool = False, timeout: float | None = None
    ) -> Iterator[WorkerProcess]:
        """Runs until the context exits or for `timeout` seconds.

        `merge_stderr` redirects standard error to the output.
        """
        options = self._build_popen_options()
        options.update(stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(stderr=subprocess.STDOUT if merge_stderr else log, **options) as child,
        ):
            worker = WorkerProcess(child)
            (timer := threading.Timer(timeout or threading.TIMEOUT_MAX, worker.kill)).start()
            try:
                yield worker
            except EOFError as error:
                log.seek(0)
                suffix = "\nKilled by a signal or by the timeout." if child.wait() < 0 else ""
                raise self._build_error((log.read() or str(error)) + suffix) from None
            finally:
                timer.cancel()
                worker.kill()


def build_command(module: str, *arguments: str, **flags: Any) -> Command:
    """Returns the command `python -m module` with `arguments` and scalar `flags`."""
    flag_arguments = [f"--{name}={value}" for name, value in flags.items()]
    return Command([sys.executable, "-m", module, *arguments, *flag_arguments])
