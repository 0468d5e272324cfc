"""The peers' text format: piece ids as space-separated tokens."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.workspace import Workspace
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer
from subchar_tf.tokenization.vocabulary import BOS, EOS, FIRST_BYTE, PAD, Vocabulary
from tfrecords_builder.shards import read_shard

_SPECIAL_TOKENS = {PAD: "<blank>", BOS: "<s>", EOS: "</s>"}  # OpenNMT-tf requires this order


def list_peer_ids(vocabulary: Vocabulary) -> list[int]:
    """Returns the piece ids in the order of the peers' vocabulary."""
    return [*_SPECIAL_TOKENS, *range(FIRST_BYTE, len(vocabulary))]


def format_ids(ids: Iterable[int]) -> str:
    return " ".join(_SPECIAL_TOKENS.get(piece_id, str(piece_id)) for piece_id in ids)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines))


def write_vocabulary(path: Path, vocabulary: Vocabulary) -> None:
    write_lines(path, format_ids(list_peer_ids(vocabulary)).split())


def encode_lines(vocabulary: Vocabulary, texts: list[str], append_eos: bool = False) -> list[str]:
    """Encodes `texts`. Converted subchar-tf weights need `append_eos` for a source."""
    rows = Tokenizer(vocabulary).encode(tf.constant(texts)).to_list()
    return [format_ids([*row, EOS] if append_eos else row) for row in rows]


def decode_lines(vocabulary: Vocabulary, lines: list[str]) -> list[str]:
    rows = [[*map(int, filter(str.isdecimal, line.split())), EOS] for line in lines]
    texts = Tokenizer(vocabulary).decode(tf.ragged.constant(rows, tf.int32).to_tensor())
    return [text.decode() for text in texts.numpy()]


def prepare_peer_corpus(workspace: Workspace) -> Path:
    """Returns a directory with the training data as `source`, `target` and `vocabulary`."""
    dataset = workspace.prepare_dataset()

    def write_files(directory: Path) -> None:
        shards = [read_shard(*shard) for shard in dataset.shards]
        for name in ("source", "target"):
            sides = (getattr(shard, name) for shard in shards)
            rows = (ids for side in sides for ids in np.split(side.ids, side.row_splits[1:-1]))
            write_lines(directory / name, (format_ids(ids.tolist()) for ids in rows))
        write_vocabulary(directory / "vocabulary", dataset.vocabularies.target)

    return workspace.build_cached("tokens", dataset.fingerprint, write_files)
