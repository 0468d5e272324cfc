import numpy as np
import pytest

from subchar_tf.ops.heads import UnpaddedLayout, merge_heads, split_heads
from tests.numerics import draw_normal

HEAD_COUNT, HEAD_SIZE = 2, 4

pytestmark = pytest.mark.parametrize(
    "lengths", [[1, 1, 1], [5, 5, 5], [2, 5, 0, 1]], ids=["single_step", "padded", "unpadded"]
)


def create_layout(lengths):
    """Returns the padding mask of rows with `lengths`, and their layout."""
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return mask, max(lengths) if mask.all() else UnpaddedLayout.from_mask(mask)


def test_split_heads_matches_numpy(lengths):
    mask, layout = create_layout(lengths)
    padded = draw_normal(*mask.shape, 3, HEAD_COUNT, HEAD_SIZE).numpy()
    tensors = split_heads(padded[mask].reshape(mask.sum(), -1), layout, HEAD_COUNT, HEAD_SIZE)
    for actual, expected in zip(tensors, np.moveaxis(padded, 2, 0), strict=True):
        np.testing.assert_array_equal(actual.numpy().swapaxes(1, 2)[mask], expected[mask])


def test_merge_heads_matches_numpy(lengths):
    mask, layout = create_layout(lengths)
    x = draw_normal(len(mask), HEAD_COUNT, mask.shape[1], HEAD_SIZE)
    expected = x.numpy().swapaxes(1, 2)[mask].reshape(mask.sum(), -1)
    np.testing.assert_array_equal(merge_heads(x, layout, HEAD_COUNT, HEAD_SIZE), expected)
