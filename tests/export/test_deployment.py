"""The Docker and TF Serving configuration files, as far as they can be tested without either."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from google.protobuf import text_format, wrappers_pb2

from export.serve.settings import ServerSettings
from export.server_files import write_server_files
from tools.check_serving import read_server_flags

ROOT = Path(__file__).parents[2]

# tensorflow-serving-api lacks the BatchingParameters message. These are the fields that
# GetQueueOptions reads from it, in the server's bundle_factory_util.h.
BATCHING_FIELDS = {
    "max_batch_size": wrappers_pb2.Int64Value,
    "batch_timeout_micros": wrappers_pb2.Int64Value,
    "max_enqueued_batches": wrappers_pb2.Int64Value,
    "enable_large_batch_splitting": wrappers_pb2.BoolValue,
    "max_execution_batch_size": wrappers_pb2.Int64Value,
}


def read_instructions(target, instruction):
    """Returns the arguments of each `instruction` in the stage `target` and its parent stages."""
    dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    stages = re.findall(r"^FROM (\S+) AS (\S+)$(.*?)(?=^FROM |\Z)", dockerfile, re.M | re.S)
    bodies = {}
    for parent, stage, body in stages:
        bodies[stage] = bodies.get(parent, "") + body
    return re.findall(rf"^{instruction} (.*)", bodies[target], re.M)


def read_entrypoint(target):
    return json.loads(read_instructions(target, "ENTRYPOINT")[-1])


def list_copied_paths():
    return [path for line in read_instructions("train", "COPY") for path in line.split()[:-1]]


@pytest.fixture(scope="module")
def services():
    return yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_server_files_match_the_paths_in_the_image_and_compose(tmp_path, services):
    from tensorflow_serving.config import model_server_config_pb2

    write_server_files(str(tmp_path))
    content = (tmp_path / "models.config").read_text()
    config = text_format.Parse(content, model_server_config_pb2.ModelServerConfig())
    [model] = config.model_config_list.config
    [volume] = services["serving"]["volumes"]
    assert (model.name, model.model_platform) == ("translator", "tensorflow")
    assert volume["target"] == model.base_path
    flags = read_server_flags("serve-batching")
    for flag in ("model_config_file", "batching_parameters_file"):
        assert (tmp_path / Path(flags[flag]).relative_to(model.base_path)).is_file()


def test_batching_config_satisfies_the_scheduler_constraints(tmp_path):
    write_server_files(str(tmp_path))
    values = {}
    for line in (tmp_path / "batching.config").read_text().splitlines():
        if not line.startswith("#"):
            name, message = re.fullmatch(r"(\w+) \{(.*)\}", line).groups()
            values[name] = text_format.Parse(message, BATCHING_FIELDS[name]()).value
    batch_size = values["max_execution_batch_size"]
    assert values["enable_large_batch_splitting"]
    assert 0 < batch_size <= values["max_batch_size"] <= batch_size * values["max_enqueued_batches"]
    flags = read_server_flags("serve-batching")
    for flag in ("rest_api_num_threads", "grpc_max_threads"):
        assert int(flags[flag]) > batch_size  # Single-row requests can fill a batch.


def test_default_image_bypasses_the_batch_scheduler(services):
    """The scheduler never runs a batch of zero rows, and no parameter changes that."""
    assert services["serving"]["build"]["target"] == "${TARGET:-serve}"
    assert not [flag for flag in read_entrypoint("serve") if "batching" in flag]


def test_batching_image_extends_the_default_flags():
    assert set(read_entrypoint("serve")) < set(read_entrypoint("serve-batching"))


def test_images_and_clients_agree_on_an_enforced_timeout():
    flags, timeout_seconds = read_server_flags("serve-batching"), ServerSettings.timeout_seconds
    assert int(flags["rest_api_timeout_in_ms"]) == 1000 * timeout_seconds
    # With a negative value, a session runs on the calling thread and ignores its timeout.
    assert int(flags.get("tensorflow_inter_op_parallelism", 0)) >= 0
    client = runpy.run_path(str(ROOT / "examples/rest_client.py"))
    assert client["TIMEOUT_SECONDS"] > timeout_seconds


def test_documented_server_command_equals_the_entrypoint():
    page = (ROOT / "docs/serving.md").read_text()
    [command] = re.findall(r"^tensorflow_model_server [^`]*", page, re.M)
    assert command.replace("\\", "").split() == read_entrypoint("serve")


def test_write_server_files_preserves_an_existing_file(tmp_path):
    (tmp_path / "batching.config").write_text("edited")
    write_server_files(str(tmp_path))
    assert (tmp_path / "batching.config").read_text() == "edited"
    assert (tmp_path / "models.config").exists()


def test_compose_publishes_ports_on_loopback_only(services):
    for service in services.values():
        target = service["build"]["target"].removeprefix("${TARGET:-").removesuffix("}")
        ports = re.findall(r"port=(\d+)", " ".join(read_entrypoint(target)))
        assert service["ports"] == [f"127.0.0.1:{port}:{port}" for port in ports]


@pytest.mark.parametrize("target", ["train", "serve", "serve-batching", "tensorboard"])
def test_image_runs_as_non_root_user(target):
    assert int(read_instructions(target, "USER")[-1].split(":")[0]) > 0


def test_build_context_equals_the_copied_paths():
    included_paths = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    assert sorted(included_paths) == sorted(list_copied_paths())


@pytest.mark.slow
def test_train_image_files_install_and_run(tmp_path):
    source_dir, site_dir = tmp_path / "src", tmp_path / "site"
    source_dir.mkdir()
    for path in list_copied_paths():
        (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, source_dir / path)
    pip_flags = ["--quiet", "--no-deps", "-c", "constraints.txt", f"--target={site_dir}"]
    install_command = [sys.executable, "-m", "pip", "install", *pip_flags, ".[gpu]"]
    subprocess.run(install_command, cwd=source_dir, check=True)
    assert (site_dir / "export/serve/page.html").exists()
    assert (site_dir / "subchar_tf/decomposition/data/stroke.txt.gz").exists()
    arguments = [*read_entrypoint("train")[1:], *json.loads(read_instructions("train", "CMD")[-1])]
    assert b"--job_dir" in subprocess.check_output([sys.executable, *arguments], cwd=site_dir)
