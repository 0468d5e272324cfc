"""TF Serving's JSON predict API, in its row (`instances`) and columnar (`inputs`) formats."""

import base64
import json
import re
from collections.abc import Collection
from typing import Any

from werkzeug.exceptions import BadRequest

from export.serve.servable import Columns, Servable
from export.server_files import MAX_REQUEST_ROWS

# Escaped backslashes and surrogate pairs are matched only to skip them.
_SURROGATE_ESCAPE_PATTERN = re.compile(
    rb"\\(?:\\|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|u((?i:d[89a-f][0-9a-f]{2})))"
)


def _replace_lone_surrogate(match: re.Match[bytes]) -> bytes:
    """Follows TF Serving's RapidJSON 1.1: rejects a high surrogate, and encodes a low one."""
    if not match[1]:
        return match[0]
    if (code_point := int(match[1], 16)) < 0xDC00:
        raise ValueError(f"lone surrogate {match[0].decode()} at offset {match.start()}")
    return chr(code_point).encode(errors="surrogatepass")


def parse_json_object(body: bytes) -> dict[str, Any]:
    """Parses `body`. As in TF Serving, invalid UTF-8 is preserved and fails only its own row."""
    try:
        body = _SURROGATE_ESCAPE_PATTERN.sub(_replace_lone_surrogate, body)
        document = json.loads(body.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict):
        raise BadRequest("The JSON value is not an object")
    return document


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _has_input_names(value: Any) -> bool:
    return isinstance(value, dict) and not _is_base64(value)


def _parse_bytes(value: Any) -> bytes:
    if _is_base64(value):
        try:
            return base64.b64decode(value["b64"] + "=" * (-len(value["b64"]) % 4), validate=True)
        except ValueError:
            raise BadRequest("Unable to base64 decode") from None
    if not isinstance(value, str):
        raise BadRequest(f'Expected a string or {{"b64": string}}, not {type(value).__name__}')
    return value.encode(errors="surrogateescape")


def _parse_named_inputs(value: Any, input_names: Collection[str]) -> dict[str, Any]:
    """Returns `value` keyed by input name. The name is optional if there is only one input."""
    if _has_input_names(value):
        return dict(value)
    if len(input_names) > 1:
        raise BadRequest(f"Expected an object with the inputs {', '.join(input_names)}")
    return dict.fromkeys(input_names, value)


def _validate_list(value: Any, key: str) -> list[Any]:
    if not isinstance(value, list):
        raise BadRequest(f"Expected '{key}' to be a list")
    if len(value) > MAX_REQUEST_ROWS:
        raise BadRequest(f"{len(value)} rows exceed the maximum of {MAX_REQUEST_ROWS}")
    return value


def _parse_rows(instances: Any, input_names: Collection[str]) -> Columns:
    if not _validate_list(instances, "instances"):
        raise BadRequest("No values in 'instances' array")
    if len(set(map(_has_input_names, instances))) > 1:
        raise BadRequest("'instances' mixes objects and plain values")
    rows = [_parse_named_inputs(instance, input_names) for instance in instances]
    for index, row in enumerate(rows):
        if set(row) != set(input_names):
            raise BadRequest(f"instances[{index}] must have the keys {', '.join(input_names)}")
    return {name: [_parse_bytes(row[name]) for row in rows] for name in input_names}


def _parse_columns(inputs: Any, input_names: Collection[str]) -> Columns:
    columns = _parse_named_inputs(inputs, input_names)
    if missing_names := set(input_names) - set(columns):
        raise BadRequest(f"Missing named input: {min(missing_names)} in 'inputs' object.")
    return {name: [*map(_parse_bytes, _validate_list(columns[name], name))] for name in input_names}


def handle_predict_request(servable: Servable, body: bytes, timeout_seconds: int) -> dict[str, Any]:
    """Returns the response to the predict request in `body`, in the format of the request."""
    request = parse_json_object(body)
    signature = request.get("signature_name", "")
    if not isinstance(signature, str):
        raise BadRequest("'signature_name' must be a string")
    signature = signature or "serving_default"
    if signature not in servable.signatures:
        raise BadRequest(f'Serving signature name: "{signature[:80]}" not found in signature def')
    if ("instances" in request) == ("inputs" in request):
        raise BadRequest("Expected exactly one of the keys 'inputs' and 'instances'")

    input_names = sorted(servable.signatures[signature].inputs)
    if "inputs" in request:
        columns = _parse_columns(request["inputs"], input_names)
        return {"outputs": servable.predict(signature, columns, timeout_seconds)}
    columns = _parse_rows(request["instances"], input_names)
    outputs = servable.predict(signature, columns, timeout_seconds)
    return {"predictions": [dict(zip(outputs, row)) for row in zip(*outputs.values())]}
