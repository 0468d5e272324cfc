"""The parts of the local server that need no trained model."""

import contextlib
import http.client
import socket
import threading
from types import SimpleNamespace

import flask
import pytest
from waitress import wasyncore
from werkzeug.exceptions import BadRequest

from export.serve.app import create_app
from export.serve.http_server import MAX_WAITING_CONNECTIONS, create_server
from export.serve.predict import parse_json_object
from export.serve.settings import ServerSettings
from subchar_tf import UserError, decompose


def test_serve_prints_help_and_port_conflicts_without_tensorflow(run_module, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    help_result = run_module("export.serve", "--help")
    assert b"--max_request_mib" in help_result.stdout
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = run_module("export.serve", "--model_dir=x", f"--port={listener.getsockname()[1]}")
    [line] = [line for line in result.stderr.splitlines() if not line.startswith(b"import time")]
    assert result.returncode == 2
    assert b"Change --port" in line
    assert b"tensorflow" not in help_result.stderr + result.stderr


@pytest.mark.parametrize(
    ("flags", "message"), [({"model_name": "a/b"}, "use letters"), ({"host": ""}, "is empty")]
)
def test_server_settings_reject_invalid_values(flags, message):
    with pytest.raises(UserError, match=message):
        ServerSettings("unused", **flags)


@pytest.mark.parametrize("decompositions", [{}, {"景": "日京"}], ids=["default", "custom"])
def test_components_endpoint_prefers_the_model_table(decompositions):
    vocabulary = SimpleNamespace(decompositions=decompositions)
    config = SimpleNamespace(vocabularies=SimpleNamespace(source=vocabulary, target=vocabulary))
    app = create_app(SimpleNamespace(model_config=config), ServerSettings("unused"))
    expected = decompositions.get("景", decompose("景").strip("{}"))
    response = app.test_client().post("/components", json={"text": "景a"})
    assert response.json == [["景", expected], ["a", None]]


@pytest.mark.parametrize(
    ("literal", "expected"),
    [
        (rb"\ud83d\uDE00", "😀".encode()),
        (rb"\\ud83d", rb"\ud83d"),
        (rb"\udcc3\udca9", b"\xed\xb3\x83\xed\xb2\xa9"),  # Not the bytes C3 A9, which are valid.
        (b"\xff", b"\xff"),
    ],
)
def test_parse_json_object_preserves_bytes_like_rapidjson(literal, expected):
    text = parse_json_object(b'{"text": "%b"}' % literal)["text"]
    assert text.encode(errors="surrogateescape") == expected


@pytest.mark.parametrize("literal", [rb"\ud83d", rb"\\\uDBFFa", rb"\ud83d\ud83d\ude00"])
def test_parse_json_object_rejects_a_lone_high_surrogate(literal):
    with pytest.raises(BadRequest, match="JSON Parse error: lone surrogate"):
        parse_json_object(b'{"unused": "%b"}' % literal)


def test_parse_json_object_skips_a_byte_order_mark():
    assert parse_json_object('{"text": "猫"}'.encode("utf-8-sig")) == {"text": "猫"}


@contextlib.contextmanager
def run_server(view, **flags):
    """Serves `view` at / from a thread, and yields the address."""
    app = flask.Flask(__name__)
    app.add_url_rule("/", "view", view)
    listener = socket.create_server(("127.0.0.1", 0))
    server = create_server(app, listener, ServerSettings("unused", **flags))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield listener.getsockname()
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(server._map))
        thread.join()


def open_stalled_connection(address, index):
    """Stalls before the request, within its headers or within its body, depending on `index`."""
    prefixes = (b"", b"GET / HT", b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{")
    connection = socket.create_connection(address, timeout=60)
    connection.sendall(prefixes[index % 3])
    return connection


def test_server_at_the_connection_limit_closes_only_stalled_connections():
    release_event = threading.Event()

    def respond():
        if "wait" in flask.request.args:
            release_event.wait(60)
        return "ok"

    with run_server(respond, timeout_seconds=3600) as address, contextlib.ExitStack() as stack:
        busy_client, new_client = (
            stack.enter_context(contextlib.closing(http.client.HTTPConnection(*address, 60)))
            for _ in range(2)
        )
        busy_client.request("GET", "/?wait")
        for index in range(MAX_WAITING_CONNECTIONS + 50):
            stack.enter_context(open_stalled_connection(address, index))
        new_client.request("GET", "/")
        assert new_client.getresponse().read() == b"ok"
        release_event.set()
        assert busy_client.getresponse().read() == b"ok"


def test_server_closes_stalled_connections_after_the_timeout():
    with run_server(lambda: "ok", timeout_seconds=1) as address:
        for connection in [open_stalled_connection(address, index) for index in range(3)]:
            with connection:
                assert connection.recv(1) == b""
