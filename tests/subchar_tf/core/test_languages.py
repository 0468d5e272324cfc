import pytest

from subchar_tf.core.languages import HAN, is_han


@pytest.mark.parametrize(
    ("first", "last"), [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)]
)
def test_is_han_matches_block_boundaries(first, last):
    """Stored vocabularies depend on the exact set."""
    actual = [is_han(chr(code_point)) for code_point in (first - 1, first, last, last + 1)]
    assert actual == [False, True, True, False]


@pytest.mark.parametrize("character", "々〇")
def test_han_pattern_adds_iteration_mark_and_zero(character):
    assert HAN.match(character)
    assert not is_han(character)
