"""The error reports of `tools.check_serving`, with a mock export and a mock server."""

import sys
from types import SimpleNamespace

import pytest

from subchar_tf import UserError
from tools import check_serving


def test_check_requires_a_server_program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="Neither tensorflow_model_server nor docker"):
        check_serving.main({"model_dir": "unused"})


@pytest.mark.parametrize("program", ["tensorflow_model_server", "docker"])
def test_check_reports_the_log_of_a_failed_server(tmp_path, monkeypatch, program):
    (tmp_path / program).write_text(f"#!{sys.executable}\nraise SystemExit('mock failure')")
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    servable = SimpleNamespace(path=tmp_path / "1", version=1)
    servable.path.mkdir()
    monkeypatch.setattr("export.serve.servable.Servable", lambda _: servable)
    with pytest.raises(UserError, match="mock failure"):
        check_serving.main({"model_dir": "unused"})


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"error": "Op type not registered"}, "rejected the request for serving_default: Op type"),
        ({"outputs": {"translation": ["狗"], "score": [-1.0]}}, "'translation'"),
        ({"outputs": {"translation": ["猫"], "score": [-1.1]}}, "'score'"),
        ({"outputs": {"translation": ["猫"]}}, "'score'"),
    ],
)
def test_compare_outputs_detects_a_mismatch(monkeypatch, response, message):
    servable = SimpleNamespace(
        model_config=SimpleNamespace(samples=["猫"]),
        signatures={"serving_default": SimpleNamespace(inputs=["text"])},
        predict=lambda *_: {"translation": ["猫"], "score": [-1.0]},
    )
    monkeypatch.setattr(check_serving, "_send_request", lambda *_: response)
    with pytest.raises(UserError, match=message):
        check_serving.compare_outputs(servable, 0)
