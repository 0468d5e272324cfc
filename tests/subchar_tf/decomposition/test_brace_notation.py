import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import subchar_tf
from subchar_tf import UserError
from subchar_tf.decomposition.brace_notation import Decomposer
from subchar_tf.decomposition.settings import DECOMPOSED_LEVELS, DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions

MIXED_TEXT = st.text(
    st.characters()
    | st.characters(min_codepoint=0x3400, max_codepoint=0x9FFF)
    | st.sampled_from("{}\\⿰⿱日月㇐2 \n")
)


@pytest.mark.parametrize("idcs", [True, False])
@pytest.mark.parametrize("level", DECOMPOSED_LEVELS)
def test_decomposer_round_trip_is_lossless(level, idcs):
    decompositions = load_decompositions(DecompositionSettings(level=level, idcs=idcs))
    assert len(set(decompositions.values())) == len(decompositions) > 74_000
    assert set("土士日曰与马晚晩値值") <= set(decompositions)
    assert bool(re.search("[⿰-⿻]", "".join(decompositions.values()))) == idcs
    decomposer, all_characters = Decomposer(decompositions), "".join(decompositions)
    assert decomposer.compose(decomposer.decompose(all_characters)) == all_characters

    @given(MIXED_TEXT)
    def assert_round_trip(text):
        assert decomposer.compose(decomposer.decompose(text)) == text

    assert_round_trip()


def test_decompose_matches_thesis_examples():
    assert subchar_tf.decompose("风景です", "ideo") == "{⿵几乂}{⿱日京}です"
    assert subchar_tf.decompose("風叻另", "ideo") == "{⿵几䖝}{⿰口力}{⿱口力}"


def test_stroke_table_has_only_strokes_idcs_and_suffixes():
    symbols = "".join(load_decompositions(DecompositionSettings(level="stroke")).values())
    assert re.sub("[㇀-㇣⿰-⿻0-9]", "", symbols) == ""


def test_decompose_escapes_literal_braces():
    decomposed = subchar_tf.decompose("{⿰日月}\\", "ideo")
    assert decomposed.startswith("\\{⿰{")
    assert subchar_tf.compose(decomposed, "ideo") == "{⿰日月}\\"


@pytest.mark.parametrize("decomposed", ["{⿰日}", "{⿰日月", "}", "\\n", "{}"])
def test_compose_rejects_invalid_notation(decomposed):
    with pytest.raises(UserError, match="is not the decomposition of a character"):
        subchar_tf.compose(decomposed, "ideo")
