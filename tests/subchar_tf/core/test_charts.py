import subprocess
import sys
from xml.etree import ElementTree

from subchar_tf.core.charts import create_xy_chart, render_svg


def render_panels(title, panel_count=1, column_count=1):
    charts = [create_xy_chart(title, ["red"], width=300, height=200) for _ in range(panel_count)]
    for chart in charts:
        chart.add("series", [(0, 0), (1, 1)])
    return render_svg(charts, column_count)


def test_render_svg_is_self_contained_and_reproducible():
    svg = render_panels("title")
    assert not any(text in svg for text in ("script", "href", "@import", "url("))
    assert svg == render_panels("title")


def test_render_svg_arranges_panels_in_a_grid():
    root = ElementTree.fromstring(render_panels("title", panel_count=3, column_count=2))
    assert (root.get("width"), root.get("height")) == ("600", "400")
    positions = [(panel.get("x"), panel.get("y")) for panel in root]
    assert positions == [("0", "0"), ("300", "0"), ("0", "200")]
    assert len({panel.get("id") for panel in root}) == 3


def test_create_xy_chart_preserves_title_text():
    root = ElementTree.fromstring(render_panels("<b>&amp;|\0"))
    assert "<b>&amp;|<U+0000>" in root.itertext()


def test_charts_module_is_not_imported_by_commands(pytestconfig):
    code = "import sys, tfrecords_builder.analyze, trainer.experiment.__main__\n"
    code += "sys.exit('pygal' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath, check=True)
