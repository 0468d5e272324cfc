import hashlib

from subchar_tf.decomposition.compiler import serialize_table
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions
from subchar_tf.tokenization.source_factors import load_character_factors


def test_load_character_factors_reads_component_structure_and_stroke_count():
    factors = load_character_factors()
    assert [factors[c] for c in "明们一"] == [("日", "⿰", 8), ("亻", "⿰", 5), ("一", "", 1)]


def test_factor_source_tables_are_unchanged():
    """Saved factor and n-gram weights depend on these tables: a change needs a new model format."""
    tables = map(load_decompositions, map(DecompositionSettings, ("ideo_finest", "stroke")))
    digest = hashlib.sha256("".join(map(serialize_table, tables)).encode()).hexdigest()
    assert digest[:16] == "f75cdcec541d0e5a"
