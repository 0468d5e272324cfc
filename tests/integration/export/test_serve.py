"""The local server and the example clients, over real sockets."""

import base64
import contextlib
import http.client
import json
import random
import runpy
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from export.serve import __main__ as serve
from export.serve.app import create_app
from export.serve.servable import Servable
from export.serve.settings import ServerSettings
from subchar_tf import UserError, decompose, explain
from subchar_tf.core.backend import tf

ROOT = Path(__file__).parents[3]
MODEL_PATH = "/v1/models/ja-zh"
PREDICT_PATH = f"{MODEL_PATH}:predict"


class ServerClient:
    def __init__(self, process):
        self.pid = process.pid
        self.url = process.stdout.readline().rpartition(" at ")[2].strip()
        assert self.url.startswith("http://127.0.0.1:")
        self.address = self.url.split("/")[2]

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection(self.address, timeout=120))

    def send_request(self, path, body=None):
        """Returns the status and the JSON response to a GET, or to a POST of `body`."""
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        with self.connect() as connection:
            connection.request("GET" if body is None else "POST", path, content)
            response = connection.getresponse()
            assert response.headers["Content-Type"] == "application/json"
            return response.status, json.load(response)

    def predict(self, **request):
        status, response = self.send_request(PREDICT_PATH, request)
        assert status == 200, response
        return response["predictions" if "instances" in request else "outputs"]


@pytest.fixture(scope="module")
def server(job_dir):
    flags = (f"--model_dir={job_dir}", "--port=0", "--model_name=ja-zh", "--max_request_mib=1")
    arguments = [sys.executable, "-m", "export.serve", *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            yield ServerClient(process)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def translations(corpus, translator):
    """Maps source sentences to their translations by the checkpoint."""
    sources = corpus.read_lines("dev.ja")
    return dict(zip(sources, translator.translate(sources)))


def encode_base64(content):
    return {"b64": base64.b64encode(content).decode()}


def test_predict_matches_the_checkpoint_in_every_request_format(server, translations):
    texts, expected = list(translations)[:3], list(translations.values())[:3]
    encoded = [encode_base64(text.encode()) for text in texts]
    for instances in (texts, encoded, [{"text": text} for text in encoded]):
        rows = server.predict(instances=instances)
        assert [(row["translation"], row["status"]) for row in rows] == [
            (text, "ok") for text in expected
        ]
    for inputs in (texts, {"text": encoded}):
        assert server.predict(inputs=inputs, signature_name="")["translation"] == expected
    _, response = server.send_request(f"{MODEL_PATH}/versions/1:predict", {"inputs": texts})
    assert response["outputs"]["translation"] == expected
    assert server.predict(inputs=[]) == {"translation": [], "score": [], "status": []}


def test_predict_runs_the_named_signature(server, translations):
    source, target = next(iter(translations.items()))
    [row] = server.predict(signature_name="n_best", instances=[source])
    assert row["translations"][0] == target
    assert len(row["translations"]) == len(row["scores"]) == 4

    instances = [{"source": source, "target": text} for text in (target, target[::-1])]
    reference, corrupted = server.predict(signature_name="score", instances=instances)
    assert reference["score"] > corrupted["score"]
    columns = {"source": [source], "target": [target]}
    scores = server.predict(signature_name="score", inputs=columns)["score"]
    assert scores == pytest.approx([reference["score"]], abs=1e-4)

    decomposed = server.predict(signature_name="decompose", inputs=[source])["text"]
    assert decomposed == [decompose(source)]
    assert server.predict(signature_name="compose", inputs=decomposed)["text"] == [source]


def test_predict_preserves_nul_bytes(server):
    texts = ["a\0", "\0a\0\0", "\0"]
    assert server.predict(signature_name="decompose", inputs=texts)["text"] == texts


def test_predict_reports_invalid_input_per_row(server, translations):
    source, target = next(iter(translations.items()))
    instances = [encode_base64(b"\xff\0"), "RAW", "\udc00", "あ" * 20_001, "", source]
    body = json.dumps({"instances": instances}).encode().replace(b"RAW", b"\xe6\x97")
    rows = server.send_request(PREDICT_PATH, body)[1]["predictions"]
    assert [row["status"] for row in rows] == [*["invalid_utf8"] * 3, "too_long", "ok", "ok"]
    assert [row["translation"] for row in rows] == [*[""] * 5, target]


def test_status_and_metadata_follow_the_tf_serving_schema(server):
    ok_status = {"error_code": "OK", "error_message": ""}
    status = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": ok_status}]}
    assert (
        server.send_request(MODEL_PATH)
        == server.send_request(f"{MODEL_PATH}/versions/1")
        == (200, status)
    )

    _, response = server.send_request(f"{MODEL_PATH}/metadata")
    assert response["model_spec"] == {"name": "ja-zh", "signature_name": "", "version": "1"}
    signatures = response["metadata"]["signature_def"]["signature_def"]
    assert set(signatures) == {"serving_default", "n_best", "score", "decompose", "compose"}
    text = signatures["serving_default"]["inputs"]["text"]
    assert text["dtype"] == "DT_STRING"
    assert text["tensor_shape"] == {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}


INVALID_REQUESTS = [
    ("/v1/models/other", None, 404, "Latest(other)"),
    (f"{MODEL_PATH}/versions/0/metadata", None, 404, "Specific(ja-zh, 0)"),
    (f"{MODEL_PATH}/versions/2:predict", {"inputs": ["a"]}, 404, "Specific(ja-zh, 2)"),
    ("/unknown", None, 404, "not found"),
    (PREDICT_PATH, None, 400, "Malformed request: GET"),
    (MODEL_PATH, {}, 400, "Malformed request: POST"),
    (PREDICT_PATH, b"", 400, "JSON Parse error"),
    (PREDICT_PATH, b"[" * 100_000, 400, "JSON Parse error"),
    (PREDICT_PATH, ["a"], 400, "not an object"),
    (PREDICT_PATH, {}, 400, "exactly one"),
    (PREDICT_PATH, {"inputs": ["a"], "instances": ["a"]}, 400, "exactly one"),
    (PREDICT_PATH, {"instances": []}, 400, "No values"),
    (PREDICT_PATH, {"instances": "a"}, 400, "to be a list"),
    (PREDICT_PATH, {"instances": ["a", None]}, 400, "Expected a string"),
    (PREDICT_PATH, {"instances": [["a"]]}, 400, "Expected a string"),
    (PREDICT_PATH, {"instances": ["a", {"text": "a"}]}, 400, "mixes"),
    (PREDICT_PATH, {"instances": [{"txt": "a"}]}, 400, "must have the keys text"),
    (PREDICT_PATH, {"instances": [{"b64": "é!"}]}, 400, "base64"),
    (PREDICT_PATH, {"instances": [""] * 10_001}, 400, "maximum of 10000"),
    (PREDICT_PATH, {"inputs": "a"}, 400, "to be a list"),
    (PREDICT_PATH, {"inputs": ["a"], "signature_name": []}, 400, "must be a string"),
    (PREDICT_PATH, {"inputs": ["a"], "signature_name": "\udc00"}, 400, "not found"),
    (PREDICT_PATH, {"instances": ["a", "\ud83d"]}, 400, "lone surrogate"),
    (PREDICT_PATH, {"inputs": ["a"], "signature_name": "score"}, 400, "source, target"),
    (PREDICT_PATH, {"inputs": {"source": ["a"]}, "signature_name": "score"}, 400, "input: target"),
    (PREDICT_PATH, b" " * (8 << 20), 413, "larger than 1 MiB"),
    ("/components", {"text": 1}, 400, "must be a string"),
]


@pytest.mark.parametrize(
    ("path", "body", "code", "message"), INVALID_REQUESTS, ids=range(len(INVALID_REQUESTS))
)
def test_server_rejects_invalid_requests_like_tf_serving(server, path, body, code, message):
    status, response = server.send_request(path, body)
    assert (status, list(response)) == (code, ["error"])
    assert message in response["error"]


def test_size_limit_is_exact_and_rejects_a_huge_body_unread(server):
    body = b'{"inputs": []}'.ljust(1 << 20)
    assert server.send_request(PREDICT_PATH, body)[0] == 200
    assert server.send_request(PREDICT_PATH, body + b" ")[0] == 413
    with server.connect() as connection:
        connection.request("POST", PREDICT_PATH, headers={"Content-Length": str(1 << 26)})
        assert connection.getresponse().status == 413


def test_predict_times_out_and_releases_its_thread(job_dir, translations):
    source, target = next(iter(translations.items()))
    servable = Servable(str(job_dir), thread_count=1)
    servable.predict("serving_default", {"text": [source.encode()]})
    settings = ServerSettings("unused", model_name="ja-zh", timeout_seconds=1)
    client = create_app(servable, settings).test_client()
    documents = ["\n".join([source] * 100)] * (settings.max_request_bytes // 700 // len(source))
    response = client.post(PREDICT_PATH, json={"instances": documents})
    assert response.status_code == 504
    assert "--timeout_seconds=1" in response.json["error"]
    assert servable.predict("serving_default", {"text": [source.encode()]})["translation"] == [
        target
    ]


def test_serve_rejects_an_invalid_model_dir(job_dir, tmp_path):
    def assert_error(message):
        with pytest.raises(UserError, match=message):
            serve.main({"model_dir": str(tmp_path), "port": 0})

    assert_error("nor an export")
    shutil.copy(job_dir / "model.json", tmp_path)
    assert_error("python -m export")
    shutil.copytree(job_dir / "export/1/assets.extra", tmp_path / "assets.extra")
    (tmp_path / "model.json").unlink()
    (tmp_path / "saved_model.pb").write_bytes(b"truncated")
    assert_error("corrupt or incomplete")


def test_page_translates_and_escapes_markup(server, translations):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import expect, sync_playwright

    source, target = next(iter(translations.items()))
    markup = "<img src=x onerror=\"throw 'ran'\"><b>{{ 1 }}</b>"
    offline_flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=offline_flags).new_page()
        urls, errors = [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)

        page.get_by_label("Text").fill(source)
        page.get_by_role("button").click()
        expect(page.locator("#translation")).to_have_text(target)
        for side, text in (("source", source), ("target", target)):
            actual = page.locator(f"#{side}-components div").all_text_contents()
            assert actual == [char + components for char, components in explain(text) if components]
            assert actual

        page.get_by_label("Text").fill(markup)
        page.keyboard.press("Control+Enter")
        expect(page.locator("#source-components")).to_have_text(markup)

        def return_markup(route):
            route.fulfill(
                json={"predictions": [{"translation": markup, "score": 0, "status": "ok"}]}
            )

        page.route("**/*:predict", return_markup, times=1)
        page.keyboard.press("Control+Enter")
        expect(page.locator("#translation")).to_have_text(markup)
        assert page.locator("img, b").count() == 0

        page.get_by_label("Text").fill("a " * 10_001)
        page.keyboard.press("Control+Enter")
        expect(page.locator("#status")).to_contain_text("too long")
    assert not errors
    assert all(url.startswith(server.url) for url in urls)


@pytest.fixture
def run_example(monkeypatch, capsys):
    """`run_example(name, *arguments)` runs a client and returns the fields of each output line."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return [line.split("\t") for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def grpc_address(server):
    """A PredictionService that forwards its requests to `server`."""
    from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            spec = request.model_spec
            inputs = {
                name: [*map(encode_base64, tf.make_ndarray(tensor))]
                for name, tensor in request.inputs.items()
            }
            body = {"signature_name": spec.signature_name, "inputs": inputs}
            status, response = server.send_request(f"/v1/models/{spec.name}:predict", body)
            if status == 404:
                context.abort(grpc.StatusCode.NOT_FOUND, response["error"])
            outputs = {
                name: tf.make_tensor_proto(rows) for name, rows in response["outputs"].items()
            }
            return predict_pb2.PredictResponse(outputs=outputs)

    mock = grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), mock)
    port = mock.add_insecure_port("127.0.0.1:0")
    mock.start()
    yield f"127.0.0.1:{port}"
    mock.stop(None).wait()


def test_example_clients_translate_and_report_errors(
    server, grpc_address, run_example, translations
):
    for name, address in (("rest_client.py", server.address), ("grpc_client.py", grpc_address)):
        lines = run_example(
            name, f"--address={address}", "--model_name=ja-zh", *list(translations)[:2]
        )
        assert [line[::2] for line in lines] == [["ok", text] for text in translations.values()][:2]
        with pytest.raises(SystemExit, match="Servable not found"):
            run_example(name, f"--address={address}", "text")
        lines = run_example(name, f"--address={address}", "--model_name=ja-zh", "\ud83d", "")
        assert [line[0] for line in lines] == ["invalid_utf8", "ok"]
        translate_texts = runpy.run_path(str(ROOT / "examples" / name))["translate_texts"]
        assert translate_texts(address, "unknown", []) == []  # A request would fail.


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the server's memory from /proc")
def test_server_handles_concurrent_clients_without_memory_growth(server, translations):
    assert (
        len(set(translations.values())) > len(translations) / 2
    )  # Distinct rows make swaps detectable.
    deadline = time.monotonic() + 60

    def run_client(seed):
        rng, requests = random.Random(seed), []
        while (start := time.monotonic()) < deadline:
            texts = rng.sample(list(translations), rng.randint(1, 8))
            rows = server.predict(instances=texts)
            assert [row["translation"] for row in rows] == [translations[text] for text in texts]
            requests.append((time.monotonic() - start, len(rows)))
        return requests

    def read_resident_mib():
        status = Path(f"/proc/{server.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) // 1024

    with ThreadPoolExecutor(16) as pool:
        client_results, memory_mib = pool.map(run_client, range(16)), [read_resident_mib()]
        for _ in range(6):
            time.sleep(10)
            memory_mib.append(read_resident_mib())
        all_requests = sorted(request for requests in client_results for request in requests)
    latencies, row_counts = zip(*all_requests)
    p50, p99 = (latencies[int(quantile * len(latencies))] for quantile in (0.5, 0.99))
    print(f"{len(latencies)} requests, {sum(row_counts)} rows, p50 {p50:.2f} s, p99 {p99:.2f} s")
    print(f"Resident MiB every 10 s: {memory_mib}")
    assert memory_mib[-1] - memory_mib[2] < 25
