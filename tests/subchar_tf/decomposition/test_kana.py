import re

import pytest

from subchar_tf.decomposition.ids_table import read_structures
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions, load_kana_strokes

KANA = {
    *map(chr, [*range(ord("ぁ"), ord("ゖ") + 1), *range(ord("ァ"), ord("ヺ") + 1)]),
    *"ゝゞヽヾー",
}


@pytest.mark.parametrize("idcs", [True, False])
def test_kana_decompositions_are_unique_and_leave_han_unchanged(idcs):
    han_only = load_decompositions(DecompositionSettings(level="stroke", idcs=idcs))
    with_kana = load_decompositions(DecompositionSettings(level="stroke", idcs=idcs, kana=True))
    assert with_kana.keys() - han_only.keys() == KANA
    assert han_only.items() <= with_kana.items()
    assert len(set(with_kana.values())) == len(with_kana)
    assert all(re.fullmatch(f"[㇀-㇣{'⿰-⿻' * idcs}]+[0-9]*", with_kana[char]) for char in KANA)


def test_load_kana_strokes_returns_valid_ids(tmp_path):
    full_size, small = load_kana_strokes()
    lines = "".join(f"U+{ord(char):X}\t{char}\t{symbols}\n" for char, symbols in full_size.items())
    (tmp_path / "kana.txt").write_text(lines, encoding="utf-8")
    assert read_structures(str(tmp_path / "kana.txt")) == full_size
    assert full_size["が"] == f"⿰{full_size['か']}⿰㇔㇔"
    assert small["ッ"] == full_size["ツ"]
