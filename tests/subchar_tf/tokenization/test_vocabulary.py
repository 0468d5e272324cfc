import dataclasses

import numpy as np
import pytest

from subchar_tf import UserError
from subchar_tf.core.backend import tf
from subchar_tf.tokenization import vocabulary as vocabulary_module
from subchar_tf.tokenization.tokenizer import Tokenizer
from subchar_tf.tokenization.vocabulary import (
    RESERVED_PIECES,
    Kind,
    Piece,
    Vocabularies,
    Vocabulary,
)

VOCABULARY = Vocabulary(
    (*RESERVED_PIECES, Piece(Kind.PART, "⿰日"), Piece(Kind.END, "月"), Piece(Kind.END, "⿰月月")),
    {"明": "⿰日月", "朋": "⿰月月"},
    b"segmenter",  # arbitrary, but part of the pinned hash
    np.arange(4),
    np.arange(5),
)


def test_load_restores_the_same_encoding(build_vocabulary, tmp_path):
    vocabulary, tokenizer = build_vocabulary("ideo_finest")
    Vocabularies(vocabulary, vocabulary).save(str(tmp_path))
    loaded = Vocabularies.load(str(tmp_path))
    assert loaded.source is loaded.target
    assert loaded.source.hash == vocabulary.hash
    text = tf.constant(["𠮷鹰 the 風景です"])
    assert Tokenizer(loaded.source).encode(text).to_list() == tokenizer.encode(text).to_list()


def test_load_preserves_source_and_target_order(tmp_path):
    target = dataclasses.replace(VOCABULARY, pieces=VOCABULARY.pieces[:-1])
    Vocabularies(VOCABULARY, target).save(str(tmp_path))
    loaded = Vocabularies.load(str(tmp_path))
    assert not loaded.is_joint
    assert (
        loaded.hash
        == Vocabularies(VOCABULARY, target).hash
        != Vocabularies(target, VOCABULARY).hash
    )


def test_hash_of_format_1_is_stable():
    """Jobs and exports store the hash, and reject a vocabulary that does not match it."""
    assert Vocabularies(VOCABULARY, VOCABULARY).hash == "3caa7600860b7494"


def test_load_accepts_file_without_saved_flags(tmp_path):
    dataclasses.replace(VOCABULARY, saved_flags={"level": "ideo"}).save(
        path := str(tmp_path / "v.npz")
    )
    assert Vocabulary.load(path).saved_flags == {"level": "ideo"}
    np.savez(path, **{name: array for name, array in np.load(path).items() if name != "made_with"})
    assert (Vocabulary.load(path).saved_flags, Vocabulary.load(path).hash) == ({}, VOCABULARY.hash)


def test_load_rejects_newer_format(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(vocabulary_module, "FORMAT_VERSION", 99)
        VOCABULARY.save(str(tmp_path / "new.npz"))
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        Vocabulary.load(str(tmp_path / "new.npz"))


@pytest.mark.parametrize("corruption", ["empty", "truncated", "flipped", "other_arrays"])
def test_load_reports_corrupt_file(tmp_path, corruption):
    path = tmp_path / "vocabulary.npz"
    VOCABULARY.save(str(path))
    data = path.read_bytes()
    flipped = data[:70] + bytes(255 - value for value in data[70:90]) + data[90:]
    path.write_bytes({"truncated": data[:-30], "flipped": flipped}.get(corruption, b""))
    if corruption == "other_arrays":
        np.savez(path, weights=np.zeros(3))
    with pytest.raises(UserError, match=r"vocabulary\.npz is damaged"):
        Vocabulary.load(str(path))


def test_labels_mark_partial_decompositions():
    assert VOCABULARY.labels[-3:] == ["⿰日…", "…月", "朋"]
