"""Source factors: each Han character's first component, outer structure and stroke count.

The graph identifies a character by a polynomial hash of its pieces' bytes, which is the same for
every segmentation. That needs no string op, so XLA can compile it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from subchar_tf.decomposition.compiler import IDCS, MAX_SYMBOLS, SUFFIX_DIGITS
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions
from subchar_tf.tokenization.vocabulary import Vocabulary

HASH_POWERS = np.cumprod(np.full(4 * MAX_SYMBOLS + 64, 0x5851F42D4C957F2D, np.int64))
_MAX_STROKE_COUNT = 30


class FactorTables(NamedTuple):
    character_hashes: np.ndarray  # [characters], ascending
    factor_ids: np.ndarray  # [characters, 3]: rows of one embedding table
    piece_hashes: np.ndarray  # [vocab]
    piece_lengths: np.ndarray  # [vocab], in bytes


def _compute_hashes(texts: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the hash and the length of each of `texts`. Sums and products wrap around."""
    lengths = np.fromiter(map(len, texts), np.int32)
    ends = np.cumsum(lengths)
    values = np.frombuffer(b"".join(texts), np.uint8)
    offsets = np.arange(len(values)) - np.repeat(ends - lengths, lengths)
    sums = np.cumsum(np.append(0, values * HASH_POWERS[offsets]))
    return sums[ends] - sums[ends - lengths], lengths


def load_character_factors() -> dict[str, tuple[str, str, int]]:
    """Returns the three factors of each character in the shipped tables."""
    components = load_decompositions(DecompositionSettings(level="ideo_finest"))
    strokes = load_decompositions(DecompositionSettings(level="stroke"))
    non_strokes = dict.fromkeys(map(ord, IDCS + SUFFIX_DIGITS))
    return {
        character: (
            symbols.lstrip(IDCS)[0],
            symbols[0] if symbols[0] in IDCS else "",
            min(len(strokes[character].translate(non_strokes)), _MAX_STROKE_COUNT),
        )
        for character, symbols in components.items()
    }


def build_factor_tables(vocabulary: Vocabulary) -> FactorTables:
    factors = load_character_factors()
    hashes, _ = _compute_hashes([vocabulary.decompositions.get(c, c).encode() for c in factors])
    columns: list[np.ndarray] = []
    for column in zip(*factors.values()):
        first_id = columns[-1].max() + 1 if columns else 0
        columns.append(np.unique(column, return_inverse=True)[1] + first_id)
    order, factor_ids = np.argsort(hashes), np.stack(columns, 1).astype(np.int32)
    return FactorTables(hashes[order], factor_ids[order], *_compute_hashes(vocabulary.piece_bytes))
