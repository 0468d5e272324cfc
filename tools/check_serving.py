"""Runs an export in TF Serving, and compares the responses with those of a local session.

python -m tools.check_serving --model_dir=runs/ja-zh

It starts tensorflow_model_server if that is on the PATH, otherwise the Dockerfile's --target.
"""

import base64
import contextlib
import dataclasses
import http.client
import json
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from subchar_tf.core import cli
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting

if TYPE_CHECKING:
    from export.serve.servable import Servable

_ROOT = Path(__file__).parents[1]
_MODEL_PATH = "/v1/models/translator"
_SERVER_BINARY = "tensorflow_model_server"


@dataclasses.dataclass(frozen=True)
class CheckSettings(Settings):
    """Serving check."""

    model_dir: str = setting("", "Job directory, export directory or one version.", required=True)
    target: str = setting(
        "serve", "Dockerfile target whose server flags to use.", choices=("serve", "serve-batching")
    )
    wait_seconds: int = setting(300, "Timeout for the server to load the export.", minimum=1)


def _find_free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _stage_export(servable: "Servable", export_dir: Path) -> None:
    """Copies the version of `servable`, and any configuration files, to `export_dir`."""
    from export.server_files import write_server_files

    version_dir = Path(servable.path).resolve()
    shutil.copytree(version_dir, export_dir / str(servable.version))
    for config_path in version_dir.parent.glob("*.config"):
        shutil.copy(config_path, export_dir)
    write_server_files(str(export_dir))


def read_server_flags(target: str) -> dict[str, str]:
    """Returns the flags in the ENTRYPOINT of the Dockerfile's `target`."""
    stage = (_ROOT / "Dockerfile").read_text().partition(f" AS {target}\n")[2]
    return dict(re.findall(r'"--(\w+)=([^"]*)"', stage.partition("\nFROM ")[0]))


def _build_command(
    program: str, target: str, export_dir: Path, rest_port: int, grpc_port: int
) -> list[str]:
    from export.server_files import CONTAINER_EXPORT_DIR

    if program == _SERVER_BINARY:
        flags = read_server_flags(target) | {
            "port": str(grpc_port),
            "rest_api_port": str(rest_port),
            "model_name": "translator",
            "model_base_path": CONTAINER_EXPORT_DIR,
        }
        del flags["model_config_file"]  # It holds the path inside the container.
        arguments = (f"--{name}={value}" for name, value in flags.items())
        return [program, *(x.replace(CONTAINER_EXPORT_DIR, str(export_dir)) for x in arguments)]
    log_message(f"Building the {target} image")
    build_command = ["docker", "build", "--quiet", f"--target={target}", str(_ROOT)]
    result = subprocess.run(build_command, capture_output=True, text=True)
    if result.returncode:
        raise UserError(f"docker build failed. Is the engine running?\n{result.stderr.strip()}")
    port_flag = f"--publish=127.0.0.1:{rest_port}:8501"
    volume_flag = f"--volume={export_dir}:{CONTAINER_EXPORT_DIR}:ro"
    return ["docker", "run", "--rm", "--init", port_flag, volume_flag, result.stdout.strip()]


def _send_request(port: int, path: str, body: Any = None) -> Any:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=150)) as client:
        client.request("POST" if body else "GET", path, body and json.dumps(body))
        return json.load(client.getresponse())


def _is_ready(port: int) -> bool:
    try:
        return _send_request(port, _MODEL_PATH)["model_version_status"][0]["state"] == "AVAILABLE"
    except (OSError, http.client.HTTPException, KeyError):
        return False


@contextlib.contextmanager
def _run_server(command: list[str], port: int, log_path: Path, timeout: int) -> Iterator[None]:
    with log_path.open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + timeout
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    tail = "\n".join(log_path.read_text(errors="replace").splitlines()[-20:])
                    raise UserError(f"The server did not load the export. End of its log:\n{tail}")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def _is_equivalent(actual: Any, expected: list[Any]) -> bool:
    if np.asarray(expected).dtype.kind != "f":
        return actual == expected
    return np.shape(actual) == np.shape(expected) and np.allclose(actual, expected, 1e-3, 1e-3)


def compare_outputs(servable: "Servable", port: int) -> None:
    """Raises `UserError` unless the server on `port` matches `servable` on every signature."""
    from subchar_tf.inference.sentence_splitter import MAX_ROW_CHARACTERS

    samples = [sample.encode() for sample in servable.model_config.samples]
    edge_cases = [b"", b"\xff", b"a\0", b"a" * (MAX_ROW_CHARACTERS + 1), b"\n".join(samples[:2])]
    rows = samples + edge_cases
    encoded_rows = [{"b64": base64.b64encode(row).decode()} for row in rows]
    for name, signature in sorted(servable.signatures.items()):
        request = {"signature_name": name, "inputs": dict.fromkeys(signature.inputs, encoded_rows)}
        response = _send_request(port, f"{_MODEL_PATH}:predict", request)
        if "error" in response:
            raise UserError(f"The server rejected the request for {name}: {response['error']}")
        expected_outputs = servable.predict(name, dict.fromkeys(signature.inputs, rows))
        for key, expected in expected_outputs.items():
            if not _is_equivalent(response["outputs"].get(key), expected):
                raise UserError(f"Output '{key}' of {name} differs between server and export.")
        print(f"{name}: outputs match for {len(rows)} rows")


def main(flags: cli.Flags) -> None:
    settings = CheckSettings.from_flags(flags)
    program = next(filter(shutil.which, (_SERVER_BINARY, "docker")), None)
    if program is None:
        raise UserError(f"Neither {_SERVER_BINARY} nor docker is on the PATH. Install one of them.")

    from export.serve.servable import Servable

    servable = Servable(settings.model_dir)
    with tempfile.TemporaryDirectory() as temporary_dir:
        export_dir, log_path = Path(temporary_dir, "export"), Path(temporary_dir, "server.log")
        _stage_export(servable, export_dir)
        rest_port, grpc_port = _find_free_ports(2)
        command = _build_command(program, settings.target, export_dir, rest_port, grpc_port)
        with _run_server(command, rest_port, log_path, settings.wait_seconds):
            compare_outputs(servable, rest_port)
    print(f"{servable.path} passed the check under {program}.")


if __name__ == "__main__":
    cli.run_command(main, __doc__, CheckSettings)
