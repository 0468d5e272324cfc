"""`tools.check_serving` end to end, with the local server in place of TF Serving."""

import sys

import pytest

MOCK_PROGRAM = """
import os, sys
if sys.argv[1] == "build":
    assert "--target=serve-batching" in sys.argv
    print("image-id")
    sys.exit()
flags = dict(argument[2:].split("=", 1) for argument in sys.argv if "=" in argument)
if sys.argv[1] == "run":
    assert sys.argv[-1] == "image-id"
    export_dir, port = flags["volume"].split(":")[0], flags["publish"].split(":")[1]
    assert os.path.exists(export_dir + "/models.config")
else:
    export_dir, port = flags["model_base_path"], flags["rest_api_port"]
    assert os.path.exists(flags["batching_parameters_file"])
    assert flags["tensorflow_intra_op_parallelism"] == "1" and "model_config_file" not in flags
arguments = ["-m", "export.serve", "--model_dir=" + export_dir, "--port=" + port]
os.execv(sys.executable, [sys.executable, *arguments])
"""


@pytest.mark.slow
@pytest.mark.parametrize("program", ["tensorflow_model_server", "docker"])
def test_check_passes_with_the_local_server(job_dir, run_module, tmp_path, monkeypatch, program):
    (tmp_path / program).write_text(f"#!{sys.executable}\n{MOCK_PROGRAM}")
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))  # Hides any real server.
    flags = (f"--model_dir={job_dir}/export", "--target=serve-batching")
    result = run_module("tools.check_serving", *flags)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count(b"outputs match") == 5
