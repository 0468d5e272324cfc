from xml.etree import ElementTree

import numpy as np

from tfrecords_builder.analysis.plots import plot_frequencies, plot_shared_pieces
from tfrecords_builder.analysis.statistics import CorpusStatistics
from tfrecords_builder.vocabulary.settings import VocabularySettings


def build_statistics(counts, labels):
    metrics = {"name": "char", "sharing_rate": 0.5}
    return CorpusStatistics(VocabularySettings(level="char"), metrics, np.array(counts), labels)


def test_plot_shared_pieces_preserves_label_text():
    labels = ["<b>", "&amp;", "|", "\0\x1b", "unshared piece"]
    statistics = build_statistics([[1, 10, 100, 1000, 5], [1, 10, 100, 1000, 0]], labels)
    texts = set(ElementTree.fromstring(plot_shared_pieces([statistics], ("ja", "zh"))).itertext())
    assert {"<b>", "&amp;", "|", "<U+0000><U+001B>", "char: 50% shared"} <= texts
    assert "unshared piece" not in texts


def test_plots_accept_single_occurrences_without_shared_pieces():
    statistics = build_statistics([[1, 0], [0, 1]], ["a", "b"])
    for plot in (plot_frequencies, plot_shared_pieces):
        svg = plot([statistics], ("ja", "zh"))
        assert "nan" not in svg and "No data" not in svg
