"""The sparse automaton that accepts exactly the piece sequences that compose into text."""

import unicodedata
from typing import NamedTuple

import numpy as np

from subchar_tf.tokenization import vocabulary as vocab

ROOT = 0  # the node at character boundaries

# Well-formed UTF-8 (Unicode Standard, table 3-7) without control characters, as rows of
# (node, first byte, last byte, next node). Nodes 1 to 3 expect that many continuation bytes.
_UTF8_TRANSITIONS = (
    (ROOT, 0x20, 0x7E, ROOT),
    (ROOT, 0xC2, 0xC2, 4),
    (ROOT, 0xC3, 0xDF, 1),
    (ROOT, 0xE0, 0xE0, 5),
    (ROOT, 0xE1, 0xEC, 2),
    (ROOT, 0xED, 0xED, 6),
    (ROOT, 0xEE, 0xEF, 2),
    (ROOT, 0xF0, 0xF0, 7),
    (ROOT, 0xF1, 0xF3, 3),
    (ROOT, 0xF4, 0xF4, 8),
    (1, 0x80, 0xBF, ROOT),
    (2, 0x80, 0xBF, 1),
    (3, 0x80, 0xBF, 2),
    (4, 0xA0, 0xBF, ROOT),
    (5, 0xA0, 0xBF, 1),
    (6, 0x80, 0x9F, 1),
    (7, 0x90, 0xBF, 2),
    (8, 0x80, 0x8F, 2),
)
_FIRST_TRIE_NODE = 9


class Automaton(NamedTuple):
    """Edges sorted by node, then piece. Every node leads back to the root."""

    nodes: np.ndarray
    pieces: np.ndarray
    next_nodes: np.ndarray


def _build_trie_edges(vocabulary: vocab.Vocabulary) -> list[np.ndarray]:
    """Builds the trie of all decomposed characters, one depth at a time."""
    vocab_size, character_count = len(vocabulary), len(vocabulary.decompositions)
    offsets = vocabulary.expansion_splits[vocab.FIRST_DECOMPOSED_UNIT :][:character_count]
    nodes = np.zeros(character_count, np.int64)  # the current node of each incomplete character
    edges, node_count = [], _FIRST_TRIE_NODE
    while len(offsets):
        keys = nodes * vocab_size + vocabulary.expansion_ids[offsets]
        keys, edge_indices = np.unique(keys, return_inverse=True)
        is_internal = ~vocabulary.ends_character[keys % vocab_size]
        next_nodes = np.where(is_internal, node_count + np.cumsum(is_internal) - 1, ROOT)
        node_count += int(is_internal.sum())
        edges.append(np.stack([keys // vocab_size, keys % vocab_size, next_nodes], 1))
        is_active = is_internal[edge_indices]
        nodes, offsets = next_nodes[edge_indices][is_active], offsets[is_active] + 1
    return edges


def build_automaton(vocabulary: vocab.Vocabulary) -> Automaton:
    text_edges = [
        (ROOT, piece_id, ROOT)
        for piece_id, (kind, text) in enumerate(vocabulary.pieces)
        if piece_id == vocab.EOS
        or (kind == vocab.Kind.TEXT and "Cc" not in map(unicodedata.category, text))
    ]
    byte_edges = [
        (node, vocab.FIRST_BYTE + value, next_node)
        for node, first, last, next_node in _UTF8_TRANSITIONS
        for value in range(first, last + 1)
    ]
    edges = np.concatenate([np.array(text_edges + byte_edges), *_build_trie_edges(vocabulary)])
    edges = edges[np.argsort(edges[:, 0] * len(vocabulary) + edges[:, 1])]
    return Automaton(*edges.T.astype(np.int32))
