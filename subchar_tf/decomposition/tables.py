"""Loads the decomposition tables of Han characters and, for the thesis's control, of kana."""

import functools
import gzip
import unicodedata
from pathlib import Path

from subchar_tf.decomposition import compiler
from subchar_tf.decomposition.ids_table import compile_table
from subchar_tf.decomposition.settings import DECOMPOSED_LEVELS, DecompositionSettings

DATA_DIRECTORY = Path(__file__).parent / "data"
_VOICING_MARKS = {"\u3099": "⿰㇔㇔", "\u309a": "㇣"}  # voiced, semi-voiced
_SMALL_KANA = "ぁぃぅぇぉっゃゅょゎゕゖァィゥェォッャュョヮヵヶ"
_FULL_SIZE_KANA = "あいうえおつやゆよわかけアイウエオツヤユヨワカケ"


def load_kana_strokes() -> list[dict[str, str]]:
    """Returns a table of full-size kana and one of small kana, which reuse their strokes."""
    lines = (DATA_DIRECTORY / "kana.txt").read_text(encoding="utf-8").splitlines()
    strokes = dict(line.split() for line in lines if not line.startswith("#"))
    for base, symbols in list(strokes.items()):
        for mark, mark_symbols in _VOICING_MARKS.items():
            if len(voiced := unicodedata.normalize("NFC", base + mark)) == 1:
                strokes[voiced] = f"⿰{symbols}{mark_symbols}"
    return [strokes, {small: strokes[full] for small, full in zip(_SMALL_KANA, _FULL_SIZE_KANA)}]


@functools.cache
def load_decompositions(settings: DecompositionSettings) -> compiler.Decompositions:
    """Returns the table for `settings`, which is empty at the levels `word` and `char`."""
    if settings.level not in DECOMPOSED_LEVELS:
        return {}
    text = gzip.decompress((DATA_DIRECTORY / f"{settings.level}.txt.gz").read_bytes()).decode()
    decompositions = compiler.parse_table(text)
    if settings.ids_table:
        decompositions = compile_table(settings.ids_table, settings.level, decompositions)
    if not settings.idcs:
        decompositions = compiler.strip_idcs(decompositions)
    # Kana get their suffixes last, so that the decompositions of Han characters do not change.
    for kana in load_kana_strokes() if settings.kana else ():
        disambiguate = compiler.make_unique if settings.idcs else compiler.strip_idcs
        decompositions |= disambiguate(kana, decompositions.values())
    return decompositions
