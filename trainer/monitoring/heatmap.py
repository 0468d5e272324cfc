"""Renders attention weights as an image, with a font from a Python package."""

import functools
import math
import unicodedata

import numpy as np
from noto_cjk_sans_jp_regular import FONT_PATH
from PIL import Image, ImageDraw, ImageFont, ImageOps

from subchar_tf.core.markdown import escape_unprintable
from trainer.evaluation.validation import Alignment

CELL_SIZE = 32  # pixels
MAX_PIECES = 64  # per axis; a sentence of unmerged strokes has hundreds
_MAX_LABEL_CHARS = 12
_MARGIN = 8  # pixels


@functools.cache
def _load_font() -> ImageFont.FreeTypeFont:
    # The Japanese variant defaults to Japanese glyph shapes, but also covers Chinese.
    return ImageFont.truetype(str(FONT_PATH), CELL_SIZE - _MARGIN)


@functools.cache
def _has_glyph(char: str) -> bool:
    missing_glyph = bytes(_load_font().getmask("\U0010ffff"))
    return char.isprintable() and bytes(_load_font().getmask(char)) != missing_glyph


def _format_label(label: str) -> str:
    text = escape_unprintable(label, _has_glyph)
    # Truncate the middle: both ends mark the piece's position within its character.
    return text if len(text) <= _MAX_LABEL_CHARS else f"{text[: _MAX_LABEL_CHARS - 4]}⋯{text[-3:]}"


def _draw_horizontal_label(text: str) -> Image.Image:
    """Returns an image of `text` that is one cell high and at least one cell wide."""
    width = max(math.ceil(_load_font().getlength(text)) + _MARGIN, CELL_SIZE)
    image = Image.new("RGB", (width, CELL_SIZE), "white")
    ImageDraw.Draw(image).text((width / 2, CELL_SIZE / 2), text, "black", _load_font(), anchor="mm")
    return image


def _draw_vertical_label(text: str) -> Image.Image:
    """Returns an image one cell wide. CJK is not rotated, because ⿰ would look like ⿱."""
    if len(text) > 1 and not any(unicodedata.east_asian_width(char) == "W" for char in text):
        return _draw_horizontal_label(text).rotate(90, expand=True)
    glyphs = [_draw_horizontal_label(char).resize((CELL_SIZE, CELL_SIZE)) for char in text]
    return Image.fromarray(np.vstack([np.asarray(glyph) for glyph in glyphs]))


def draw_alignment(alignment: Alignment) -> np.ndarray:
    """Returns RGB pixels [height, width, 3]; columns are source pieces, rows target pieces."""
    rows = [_draw_horizontal_label(_format_label(text)) for text in alignment.target[:MAX_PIECES]]
    columns = [_draw_vertical_label(_format_label(text)) for text in alignment.source[:MAX_PIECES]]
    weights = np.nan_to_num(alignment.weights[:MAX_PIECES, :MAX_PIECES])
    grayscale = Image.fromarray((255 * weights / (weights.max() or 1)).astype(np.uint8))
    cells = ImageOps.colorize(grayscale, "#f7fbff", "#08306b", mid="#6baed6")
    cells = ImageOps.scale(cells, CELL_SIZE, Image.Resampling.NEAREST)

    left, top = max(label.width for label in rows), max(label.height for label in columns)
    image = ImageOps.expand(cells, (left, top, 0, 0), "white")
    for index, label in enumerate(rows):
        image.paste(label, (left - label.width, top + index * CELL_SIZE))
    for index, label in enumerate(columns):
        image.paste(label, (left + index * CELL_SIZE, top - label.height))
    return np.asarray(image)
