import numpy as np
import pytest

from trainer.evaluation.validation import Alignment
from trainer.monitoring.heatmap import CELL_SIZE, MAX_PIECES, draw_alignment


def test_draw_alignment_renders_labels_distinctly():
    # Missing glyphs would all render as the same box. The font lacks the last two characters.
    labels = [*"風风あ한⿰⿱㇐㇒⺮␣", "\t", "\u3000", "\U00020000", "\U00020001"]
    images = [draw_alignment(Alignment([label], ["a"], np.ones([1, 1]))) for label in labels]
    assert len({image.tobytes() for image in images}) == len(labels)
    assert [image.shape[0] == 2 * CELL_SIZE for image in images] == [True] * 10 + [False] * 4


def test_draw_alignment_keeps_cjk_source_labels_upright():
    stacked, separate = (
        draw_alignment(Alignment(labels, ["a"], np.ones([1, len(labels)])))[:-CELL_SIZE, CELL_SIZE:]
        for labels in (["⿰木"], ["⿰", "木"])
    )
    np.testing.assert_array_equal(stacked, np.vstack(np.hsplit(separate, 2)))


def test_draw_alignment_darkens_cells_by_weight():
    weights = np.array([[0.1, 0.2, 0.7], [0.5, 0.45, 0.05]])
    image = draw_alignment(Alignment(list("甲乙丙"), list("丁戊"), weights))
    centers = slice(CELL_SIZE + CELL_SIZE // 2, None, CELL_SIZE)
    brightness = image[centers, centers].sum(2, dtype=int)
    np.testing.assert_array_equal(np.argsort(-brightness, None), np.argsort(weights, None))


@pytest.mark.filterwarnings("error")
def test_draw_alignment_bounds_image_size_and_accepts_nan():
    labels = ["㇐" * 50] * 900
    image = draw_alignment(Alignment(labels, labels, np.full([900, 900], np.nan)))
    assert max(image.shape) <= (MAX_PIECES + 12) * CELL_SIZE
