"""TMX translation memories, streamed. Inline codes stay in the text, and no entity is expanded."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.parsers import expat

from subchar_tf.core import files
from subchar_tf.core.line_reader import decode_stream
from subchar_tf.formats.columns import ReaderOptions
from subchar_tf.formats.plain_text import ENCODING_HINT, MAX_SENTENCE_CHARACTERS, Pair

# The elements that hold the original document's codes, and the equivalent XLIFF tags.
_XLIFF_TAGS = {"bpt": '<g id="{}">', "ept": "</g>"} | dict.fromkeys(
    ("it", "ph", "ut"), '<x id="{}"/>'
)
# Codes that are recognizable in plain text: tags, entities, braces and printf specifiers.
_DELIMITED_CODE = re.compile(
    r"(?:</?[A-Za-z][^<>]*>|&#?\w+;|\$?\{[\w.:,-]*\}|\{\{[\w. ]+\}\}"
    r"|%(?:\d+\$|\(\w+\))?[-+#\d.]*+[hlz]*[A-Za-z@])++"
)
_BLOCK_SIZE = 1 << 16

# Characters that XML 1.0 forbids reach the parser as a reference to a noncharacter.
_ILLEGAL_MARKER, _ILLEGAL_REFERENCE = "\ufdd0", "&#xFDD0;"
_ILLEGAL_CHARACTER = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_CHARACTER_REFERENCE = re.compile(rb"&#(?:x([0-9A-Fa-f]{1,10})|([0-9]{1,10}));")
_INCOMPLETE_SUFFIX = re.compile(rb"(?:&[#\w]{0,12}|\xef\xbf?)?\Z")
_MAX_SUFFIX_LENGTH = 13


class _UnitCollector:
    """Collects translation units, each a mapping from language tags to text."""

    def __init__(self) -> None:
        self.completed: list[dict[str, str]] = []
        self._unit: dict[str, str] = {}
        self._language, self._in_segment = "", False
        self._code_depth = self._code_count = self._code_start = 0
        self._code_id = ""

    def start_element(self, element: str, attributes: dict[str, str]) -> None:
        if element == "tuv":
            self._language = attributes.get("xml:lang") or attributes.get("lang", "")
        elif element == "seg" and self._language not in self._unit:
            self._unit[self._language], self._in_segment, self._code_count = "", True, 0
        elif element in _XLIFF_TAGS and self._in_segment:
            self._code_depth += 1
            if self._code_depth == 1:  # deeper codes are in a `sub` of this one
                self._code_count += element != "ept"
                self._code_start = len(self._unit[self._language])
                # `x` matches a code across the languages of a unit.
                self._code_id = attributes.get("x") or attributes.get("i") or str(self._code_count)

    def add_text(self, text: str) -> None:
        if self._in_segment:
            segment = self._unit[self._language] + text
            self._unit[self._language] = segment[: 2 * MAX_SENTENCE_CHARACTERS]

    def end_element(self, element: str) -> None:
        if element == "seg":
            self._in_segment = False
        elif element in _XLIFF_TAGS and self._in_segment:
            self._code_depth -= 1
            segment = self._unit[self._language]
            if not self._code_depth and not _DELIMITED_CODE.fullmatch(segment, self._code_start):
                self._unit[self._language] = segment[: self._code_start]
                self.add_text(_XLIFF_TAGS[element].format(self._code_id))
        elif element == "tu":
            self.completed.append(self._unit)
            self._unit = {}


def _mark_illegal_reference(match: re.Match[bytes]) -> bytes:
    code = int(match[1], 16) if match[1] else int(match[2])
    is_legal = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE
    return match[0] if is_legal or 0x10000 <= code < 0x110000 else _ILLEGAL_REFERENCE.encode()


def _mark_illegal_characters(blocks: Iterator[bytes]) -> Iterator[bytes]:
    suffix = b""
    for block in blocks:
        block = suffix + block
        suffix = _INCOMPLETE_SUFFIX.findall(block[-_MAX_SUFFIX_LENGTH:])[0]
        block = _CHARACTER_REFERENCE.sub(_mark_illegal_reference, block.removesuffix(suffix))
        yield _ILLEGAL_CHARACTER.sub(_ILLEGAL_REFERENCE.encode(), block)
    yield suffix


def _find_encoding(options: ReaderOptions) -> str | None:
    """Returns the encoding to transcode from, or None if the XML declaration determines it."""
    if options.settings.encoding:
        return options.settings.encoding[0]
    with files.open_binary(options.path) as stream:
        encoding = json.detect_encoding(stream.read(4))  # XML identifies UTF-16 in the same way
    return None if encoding.startswith("utf-8") else encoding


def _read_blocks(path: str, encoding: str | None) -> Iterator[bytes]:
    with files.open_binary(path) as stream:
        if encoding:
            text = decode_stream(stream, encoding)
            yield from iter(lambda: text.read(_BLOCK_SIZE).encode("utf-8", "surrogatepass"), b"")
        else:
            yield from iter(lambda: stream.read(_BLOCK_SIZE), b"")


def _read_units(options: ReaderOptions) -> Iterator[dict[str, str]]:
    collector, encoding = _UnitCollector(), _find_encoding(options)
    parser = expat.ParserCreate("utf-8" if encoding else None)

    def reject_entity(name: str, *_: Any) -> None:
        message = f"the entity &{name}; is not expanded. Replace it with its text."
        raise options.make_line_error(parser.CurrentLineNumber, message)

    parser.buffer_text = True
    parser.StartElementHandler = collector.start_element
    parser.EndElementHandler = collector.end_element
    parser.CharacterDataHandler = collector.add_text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    try:
        for block in _mark_illegal_characters(_read_blocks(options.path, encoding)):
            parser.Parse(block)
            yield from collector.completed
            collector.completed.clear()
        parser.Parse(b"", True)
        yield from collector.completed
    except expat.ExpatError as error:
        message = f"invalid XML: {expat.ErrorString(error.code)}. Fix it, or set --encoding."
        raise options.make_line_error(error.lineno, message) from None
    except (ValueError, LookupError) as error:
        raise options.make_line_error(1, f"{error}. {ENCODING_HINT}") from None


def read_tmx(options: ReaderOptions) -> Iterator[Pair]:
    for source, target in options.select_sides(_read_units(options)):
        pair = source or "", target or ""
        # In a CDATA section, the reference is not resolved.
        if _ILLEGAL_MARKER in (text := "".join(pair)) or _ILLEGAL_REFERENCE in text:
            options.on_skip("illegal_character", pair)
        else:
            yield pair
