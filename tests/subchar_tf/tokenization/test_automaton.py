import collections
import random
import unicodedata

import numpy as np
import pytest

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.automaton import ROOT, build_automaton
from subchar_tf.tokenization.vocabulary import BOS, EOS, FIRST_BYTE, PAD, Kind


@pytest.fixture(
    scope="module", params=[("char", True), ("ideo", True), ("stroke", False)], ids=repr
)
def automaton(request, build_vocabulary):
    """A vocabulary, its tokenizer, and its automaton as `edges[node][piece]`."""
    level, merges = request.param
    vocabulary, tokenizer = build_vocabulary(level, merges=merges)
    edges = collections.defaultdict(dict)
    for node, piece, next_node in np.transpose(build_automaton(vocabulary)).tolist():
        assert piece not in edges[node]
        edges[node][piece] = next_node
    return vocabulary, tokenizer, dict(edges)


def is_accepted(edges, ids):
    node = ROOT
    for piece in ids:
        if (node := edges[node].get(piece)) is None:
            return False
    return node == ROOT


def test_automaton_reaches_root_from_every_node(automaton):
    _, _, edges = automaton
    reaching_root = {ROOT}

    def reaches_root(node):
        if node not in reaching_root and all(list(map(reaches_root, edges[node].values()))):
            reaching_root.add(node)
        return node in reaching_root

    assert all(map(reaches_root, edges[ROOT].values()))
    assert reaching_root == set(edges)


def test_automaton_accepts_all_table_characters_and_literal_text(automaton):
    vocabulary, tokenizer, edges = automaton
    text = "".join(vocabulary.decompositions) + "The éclair, 😀\U0010fffd\u0800 です。"
    assert is_accepted(edges, tokenizer.encode(tf.constant([text])).values.numpy().tolist())
    assert EOS in edges[ROOT]
    assert not {PAD, BOS} & set(edges[ROOT])


@pytest.mark.parametrize(
    "data",
    [b"\n", b"\x7f", b"\xc2\x85", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe4"],
)
def test_automaton_rejects_control_characters_and_invalid_utf8(automaton, data):
    assert not is_accepted(automaton[2], [FIRST_BYTE + value for value in data])


def test_automaton_random_paths_decode_losslessly(automaton):
    vocabulary, tokenizer, edges = automaton
    choice, ids, character_count = random.Random(0).choice, [], 0
    initial_pieces = [piece for piece in edges[ROOT] if piece != EOS]
    for _ in range(3000):
        ids.append(choice(initial_pieces))
        kind, text = vocabulary.pieces[ids[-1]]
        character_count += len(text) if kind == Kind.TEXT else 1
        node = edges[ROOT][ids[-1]]
        while node != ROOT:
            ids.append(choice(list(edges[node])))
            node = edges[node][ids[-1]]
    text = tokenizer.decode(tf.constant([ids])).numpy()[0].decode()
    assert len(text) == character_count
    assert "Cc" not in map(unicodedata.category, text)
