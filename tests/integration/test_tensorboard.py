"""The summaries of a trained job, checked with TensorBoard's own readers."""

import html
import io
import re

import numpy as np
import pytest
from PIL import Image
from tensorboard import plugin_util
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata as hparams_metadata

from subchar_tf.core.backend import tf
from subchar_tf.job.loading import load_model
from trainer.monitoring.heatmap import CELL_SIZE


@pytest.fixture(scope="module")
def events(job_dir):
    return EventAccumulator(str(job_dir / "tensorboard"), size_guidance={"tensors": 0}).Reload()


def read_series(events, tag):
    return {event.step: tf.make_ndarray(event.tensor_proto) for event in events.Tensors(tag)}


def test_training_writes_every_summary(events, corpus):
    losses = read_series(events, "train/loss")
    assert list(losses) == list(range(50, 501, 50))
    assert losses[500] < losses[50]
    for tag in ("dev/bleu", "dev/chrf", "dev/loss", "dev/samples", "dev/attention"):
        assert list(read_series(events, tag)) == [250, 500]
    page = plugin_util.markdown_to_safe_html(read_series(events, "dev/samples")[500].item())
    source, _, reference = map(html.unescape, re.findall(r"<td[^>]*>(.*?)</td>", page)[:3])
    assert (source, reference) == (corpus.read_lines("dev.ja")[0], corpus.read_lines("dev.zh")[0])
    image = Image.open(io.BytesIO(read_series(events, "dev/attention")[500][2]))
    assert min(image.size) > 3 * CELL_SIZE


def test_training_writes_hyperparameters_without_monitoring_flags(events):
    content = events.PluginTagToContent("hparams")[hparams_metadata.SESSION_START_INFO_TAG]
    hparams = hparams_metadata.parse_session_start_info_plugin_data(content).hparams
    assert hparams["learning_rate"].number_value == 0.008
    assert hparams["level"].string_value == "ideo_finest"
    assert hparams["train_source"].string_value.endswith("train.ja")
    assert "log_every" not in hparams


def test_training_writes_latest_embeddings(job_dir):
    table = tf.train.load_variable(str(job_dir / "tensorboard"), "pieces")
    model = load_model(str(job_dir), "latest").model
    np.testing.assert_array_equal(table, model.target_embedding.table.numpy())
