"""Self-contained SVG plots. Import this module only when plotting, because it loads pygal."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import pygal

from subchar_tf.core.markdown import escape_unprintable

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_STYLE = {
    "background": "white",
    "font_family": "sans-serif",
    "stroke_opacity": 1,
    "value_font_size": 2,  # also the offset of a point's label
    **{f"{name}_font_size": 12 for name in ("label", "major_label", "value_label", "legend")},
    **dict.fromkeys(("guide_stroke_color", "major_guide_stroke_color"), "#dddddd"),
}


def create_xy_chart(title: str, colors: Sequence[str], **options: Any) -> pygal.XY:
    """Returns a chart whose series have `colors`. `options` are those of `pygal.Config`."""
    style = pygal.style.Style(colors=colors, value_colors=["black"] * len(colors), **_STYLE)
    defaults = {"js": [], "style": style, "truncate_label": -1, "truncate_legend": -1}
    return pygal.XY(title=escape_unprintable(title), **defaults, **options)


def render_svg(charts: Sequence[pygal.XY], column_count: int = 1) -> str:
    """Renders `charts`, which must have equal sizes, as a grid in one SVG document."""
    width, height = charts[0].config.width, charts[0].config.height
    row_count = math.ceil(len(charts) / column_count)
    size = {"width": str(width * column_count), "height": str(height * row_count)}
    ElementTree.register_namespace("", _SVG_NAMESPACE)
    document = ElementTree.Element(f"{{{_SVG_NAMESPACE}}}svg", size)
    for index, chart in enumerate(charts):
        chart.uuid = str(index)  # random by default, which would make the output irreproducible
        panel = ElementTree.fromstring(chart.render(explicit_size=True))
        # Remove the inline script and its tooltip data, which only pygal's external script uses.
        for parent in panel.iter():
            parent[:] = [child for child in parent if not child.tag.endswith(("}script", "}desc"))]
        row, column = divmod(index, column_count)
        panel.attrib.update(x=str(column * width), y=str(row * height))
        document.append(panel)
    return ElementTree.tostring(document, encoding="unicode") + "\n"
