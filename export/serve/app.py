"""The routes: TF Serving's REST API under /v1, the demo page and its /components endpoint."""

import json
import re
from typing import Any

import flask
from google.protobuf.json_format import MessageToDict
from werkzeug.exceptions import BadRequest, HTTPException, NotFound

from export.serve.predict import handle_predict_request, parse_json_object
from export.serve.servable import Servable
from export.serve.settings import ServerSettings
from subchar_tf import explain
from subchar_tf.inference.sentence_splitter import MAX_ROW_CHARACTERS

_MODEL_PATH_PATTERN = re.compile(
    r"models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18}))?(?P<action>:predict|/metadata|)"
)


def _build_response(content: Any, status: int = 200) -> flask.Response:
    # An error message may quote a lone surrogate, which is written as a JSON escape.
    body = json.dumps(content, ensure_ascii=False).encode(errors="backslashreplace")
    return flask.Response(body, status, mimetype="application/json")


def _get_status(servable: Servable) -> dict[str, Any]:
    status = {"error_code": "OK", "error_message": ""}
    version = {"version": str(servable.version), "state": "AVAILABLE", "status": status}
    return {"model_version_status": [version]}


def _get_metadata(servable: Servable, model_name: str) -> dict[str, Any]:
    signatures = {
        name: MessageToDict(
            signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for name, signature in servable.signatures.items()
    }
    return {
        "model_spec": {"name": model_name, "signature_name": "", "version": str(servable.version)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def create_app(servable: Servable, settings: ServerSettings) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None, template_folder=".")
    app.config["MAX_CONTENT_LENGTH"] = settings.max_request_bytes
    request, config = flask.request, servable.model_config
    table = config.vocabularies.source.decompositions or config.vocabularies.target.decompositions

    @app.route("/v1/<path:path>", methods=["GET", "POST"])
    def handle_model_request(path: str) -> flask.Response:
        match = _MODEL_PATH_PATTERN.fullmatch(path)
        if not match or (match["action"] == ":predict") != (request.method == "POST"):
            raise BadRequest(f"Malformed request: {request.method} {request.path}")
        name, version, action = match.groups()
        if name != settings.model_name or int(version or servable.version) != servable.version:
            requested = f"Specific({name}, {version})" if version else f"Latest({name})"
            raise NotFound(f"Servable not found for request: {requested}")
        if action == ":predict":
            body = request.get_data()
            return _build_response(handle_predict_request(servable, body, settings.timeout_seconds))
        return _build_response(_get_metadata(servable, name) if action else _get_status(servable))

    @app.get("/")
    def render_page() -> str:
        return flask.render_template("page.html", name=settings.model_name, model_config=config)

    @app.post("/components")
    def get_components() -> flask.Response:
        """Pairs each character with its decomposition in the model's table, or the default one."""
        text = parse_json_object(request.get_data()).get("text")
        if not isinstance(text, str) or len(text) > MAX_ROW_CHARACTERS:
            raise BadRequest(f"'text' must be a string of up to {MAX_ROW_CHARACTERS} characters")
        pairs = [(char, table.get(char)) for char in text] if table else explain(text)
        return _build_response(pairs)

    @app.errorhandler(HTTPException)
    def handle_error(error: HTTPException) -> flask.Response:
        size_message = f"The request is larger than {settings.max_request_mib} MiB. Split it."
        message = size_message if error.code == 413 else error.description
        return _build_response({"error": message}, error.code or 500)

    @app.errorhandler(TimeoutError)
    def handle_timeout(_: TimeoutError) -> flask.Response:
        message = f"The request exceeded --timeout_seconds={settings.timeout_seconds}. Split it."
        return _build_response({"error": message}, 504)

    return app
