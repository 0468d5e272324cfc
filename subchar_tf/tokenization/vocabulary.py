"""The vocabulary of one side: its pieces, and the compiled tables that map text to them.

A SentencePiece model first segments plain text into *surface units*: subwords, characters and
bytes. Each unit then *expands* to a fixed list of pieces. A Han character is one unit, and its
expansion is its precomputed decomposition after all merges. Encoding therefore costs the same at
every level, and literal text is never confused with a component.
"""

import dataclasses
import enum
import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.npz_io import encode_json_array, read_npz, write_npz
from subchar_tf.decomposition import compiler

FORMAT_VERSION = 1
_SOURCE_FILE, _TARGET_FILE = "vocabulary.npz", "vocabulary.target.npz"


class Kind(enum.StrEnum):
    SPECIAL = "special"
    BYTE = "byte"
    TEXT = "text"  # literal characters
    PART = "part"  # non-final symbols of a decomposition
    END = "end"  # the final symbols of a decomposition, or all of them


class Piece(NamedTuple):
    kind: Kind
    text: str


DECOMPOSED_KINDS = (Kind.PART, Kind.END)
PAD, EOS, BOS, FIRST_BYTE = range(4)
RESERVED_PIECES = (  # the first pieces of every vocabulary
    *(Piece(Kind.SPECIAL, name) for name in ("<pad>", "</s>", "<s>")),
    *(Piece(Kind.BYTE, f"<0x{value:02X}>") for value in range(256)),
)
CONTINUATION_BYTES = slice(FIRST_BYTE + 0x80, FIRST_BYTE + 0xC0)  # piece ids of UTF-8 bytes 80-BF
# The order of surface units: <unk> (never produced), 256 bytes, decomposed characters, all others.
FIRST_DECOMPOSED_UNIT = 257


@dataclasses.dataclass(frozen=True, eq=False)
class Vocabulary:
    pieces: tuple[Piece, ...]
    decompositions: compiler.Decompositions
    sentencepiece_model: bytes  # the serialized SentencePiece model of surface units
    expansion_ids: np.ndarray  # unit u expands to expansion_ids[splits[u] : splits[u + 1]]
    expansion_splits: np.ndarray
    saved_flags: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # not hashed

    def __len__(self) -> int:
        return len(self.pieces)

    @functools.cached_property
    def ends_character(self) -> np.ndarray:
        """By piece id: false if the piece leaves a decomposition incomplete."""
        return np.array([piece.kind != Kind.PART for piece in self.pieces])

    @functools.cached_property
    def piece_bytes(self) -> list[bytes]:
        """By piece id: its literal characters or its symbols in UTF-8, or its one byte."""
        texts = [b"" if kind == Kind.SPECIAL else text.encode() for kind, text in self.pieces]
        texts[FIRST_BYTE : FIRST_BYTE + 256] = [bytes([value]) for value in range(256)]
        return texts

    @functools.cached_property
    def labels(self) -> list[str]:
        """By piece id: its text, the character that it fully decomposes, or its symbols."""
        characters = {symbols: character for character, symbols in self.decompositions.items()}
        templates = {Kind.PART: "{}…", Kind.END: "…{}"}
        return [
            characters[text]
            if kind == Kind.END and text in characters
            else templates.get(kind, "{}").format(text.replace(" ", "␣"))
            for kind, text in self.pieces
        ]

    def _to_arrays(self) -> dict[str, np.ndarray]:
        table = compiler.serialize_table(self.decompositions).encode()
        return {
            "header": encode_json_array({"format_version": FORMAT_VERSION, "pieces": self.pieces}),
            "spellings": np.frombuffer(table, np.uint8),
            "segmenter": np.frombuffer(self.sentencepiece_model, np.uint8),
            "expansion_ids": self.expansion_ids.astype("<i4"),
            "expansion_splits": self.expansion_splits.astype("<i4"),
        }

    @functools.cached_property
    def hash(self) -> str:
        """The SHA-256 digest of the content."""
        return hashlib.sha256(b"".join(x.tobytes() for x in self._to_arrays().values())).hexdigest()

    def save(self, path: str) -> None:
        arrays = {"made_with": encode_json_array(self.saved_flags), **self._to_arrays()}
        write_npz(path, arrays, compress=True)

    @classmethod
    def load(cls, path: str) -> "Vocabulary":
        header, arrays = read_npz(path, FORMAT_VERSION)
        return cls(
            tuple(Piece(Kind(kind), text) for kind, text in header["pieces"]),
            compiler.parse_table(arrays["spellings"].tobytes().decode()),
            arrays["segmenter"].tobytes(),
            arrays["expansion_ids"],
            arrays["expansion_splits"],
            json.loads(arrays["made_with"].tobytes()) if "made_with" in arrays else {},
        )


class Vocabularies(NamedTuple):
    """The source and target vocabularies, which may be the same object."""

    source: Vocabulary
    target: Vocabulary

    @property
    def is_joint(self) -> bool:
        """Whether an id means the same piece on both sides, so that embeddings can be tied."""
        return self.source.pieces == self.target.pieces

    @property
    def hash(self) -> str:
        return hashlib.sha256((self.source.hash + self.target.hash).encode()).hexdigest()[:16]

    def save(self, directory: str) -> None:
        self.source.save(files.join(directory, _SOURCE_FILE))
        if self.target is not self.source:
            self.target.save(files.join(directory, _TARGET_FILE))

    @classmethod
    def load(cls, directory: str) -> "Vocabularies":
        source = Vocabulary.load(files.join(directory, _SOURCE_FILE))
        path = files.join(directory, _TARGET_FILE)
        return cls(source, Vocabulary.load(path) if files.path_exists(path) else source)
