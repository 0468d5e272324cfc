"""JSON records, in one array or one per line. A record is an object, or an array of sentences."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.line_reader import MAX_LINE_CHARACTERS, normalize_whitespace, read_lines
from subchar_tf.formats.columns import ReaderOptions
from subchar_tf.formats.plain_text import ENCODING_HINT, Pair, read_file

_MAX_DOCUMENT_CHARACTERS = 1 << 40
# Numbers keep their original text: a sentence may be `1.50`.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def _flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattens `{"translation": {"ja": …}}` to `{"translation.ja": …}`."""
    fields: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            fields |= _flatten_record(value, f"{prefix}{name}.")
        else:
            fields[prefix + name] = value
    return fields


def _is_json_lines(options: ReaderOptions) -> bool:
    """Whether the file has several lines, of which the first is a complete value."""
    lines = map(normalize_whitespace, read_file(options.path, options.settings.get_encodings()[0]))
    head = list(itertools.islice(filter(None, lines), 2))
    try:
        return not head or (len(head) == 2 and _DECODER.decode(head[0]) is not None)
    except (ValueError, RecursionError):
        return len(head[0]) >= MAX_LINE_CHARACTERS  # truncated


def _decode_value(text: str, line_number: int, options: ReaderOptions) -> Any:
    """Decodes `text`, which starts at `line_number`."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        line_number += getattr(error, "lineno", 1) - 1
        message = "invalid JSON. Write one array of records, or one complete record per line."
        raise options.make_line_error(line_number, message) from None


def _parse_lines(options: ReaderOptions) -> Iterator[tuple[str, Any]]:
    """Yields the location and the value of each line."""
    for line_number, line in enumerate(map(normalize_whitespace, options.read_lines()), 1):
        if line:
            yield f"line {line_number}", _decode_value(line, line_number, options)


def _is_record_array(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict | list) for item in value)


def _parse_document(options: ReaderOptions) -> Iterator[tuple[str, Any]]:
    """Yields the location and the value of each record of a file that is one JSON value."""
    encoding = options.settings.get_encodings()[0]
    with files.open_binary(options.path) as stream:
        lines = read_lines(
            stream, options.path, encoding, hint=ENCODING_HINT, max_length=_MAX_DOCUMENT_CHARACTERS
        )
        value = _decode_value("".join(lines).removeprefix("\ufeff"), 1, options)
    if isinstance(value, dict) and None in options.locate_sides(list(_flatten_record(value))):
        arrays = list(filter(_is_record_array, value.values()))  # {"data": [records]}
        value = arrays[0] if len(arrays) == 1 else value
    records = value if _is_record_array(value) or value == [] else [value]
    return ((f"record {number}", record) for number, record in enumerate(records, 1))


def read_json(options: ReaderOptions) -> Iterator[Pair]:
    values = _parse_lines(options) if _is_json_lines(options) else _parse_document(options)
    location = ""

    def generate_records() -> Iterator[dict[str, Any]]:
        nonlocal location
        for location, value in values:
            if isinstance(value, list):
                names = ("source", "target") if len(value) == 2 else range(1, len(value) + 1)
                value = dict(zip(map(str, names), value))
            if not isinstance(value, dict | None):
                message = "the record is neither an object nor an array. Fix it."
                raise UserError(f"{options.path}, {location}: {message}")
            yield _flatten_record(value or {})

    for sides in options.select_sides(generate_records()):
        source, target = ("" if side is None else side for side in sides)
        try:
            "".join((source, target)).encode()
        except (TypeError, UnicodeEncodeError):
            message = "a side is not a valid Unicode string. Fix it, or check --columns."
            raise UserError(f"{options.path}, {location}: {message}") from None
        yield source, target
