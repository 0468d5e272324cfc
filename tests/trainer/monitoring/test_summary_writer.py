"""`SummaryWriter` and its profiler and projector, checked with TensorBoard's own readers."""

import dataclasses
import re
import types

import numpy as np
import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
from werkzeug.test import Client

from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.models.base import build_model
from subchar_tf.models.settings import ModelSettings
from subchar_tf.tokenization.vocabulary import RESERVED_PIECES, Kind, Piece, Vocabularies
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies
from trainer.config.settings import MonitoringSettings
from trainer.evaluation.validation import Alignment, Sample, Validation
from trainer.monitoring.summary_writer import SummaryWriter

VALIDATION = Validation(
    {"bleu": 1.0}, [Sample("<a>", "b|c", "007")], Alignment(["a"], ["b"], np.ones([1, 1]))
)


def read_series(job_dir, tag):
    events = EventAccumulator(str(job_dir / "tensorboard"), size_guidance={"tensors": 0}).Reload()
    return [(event.step, tf.make_ndarray(event.tensor_proto)) for event in events.Tensors(tag)]


def query_projector(job_dir, tensor_name):
    """Returns the embedding table and the labels that the projector serves."""
    multiplexer = EventMultiplexer().AddRunsFromDirectory(str(job_dir))
    multiplexer.Reload()
    provider = MultiplexerDataProvider(multiplexer, str(job_dir))
    apps = ProjectorPlugin(TBContext(logdir=str(job_dir), data_provider=provider)).get_plugin_apps()
    tensor, metadata = (
        Client(apps[route]).get(query_string={"run": "tensorboard", "name": tensor_name})
        for route in ("/tensor", "/metadata")
    )
    labels = [line.split("\t")[0] for line in metadata.text.splitlines() if line.strip()][1:]
    return np.frombuffer(tensor.data, np.float32).reshape(len(labels), -1), labels


def create_writer(job_dir, step=0, profiled_steps=range(0), pipeline=None):
    return SummaryWriter(str(job_dir), step, {}, profiled_steps, pipeline)


def write_validations(job_dir, vocabularies, steps):
    """Writes `VALIDATION` at each of `steps` for an untrained model, and returns that model."""
    settings = ModelSettings("transformer", width=32, encoder_layers=1, decoder_layers=1)
    model = build_model(settings.resolve("small"), vocabularies)
    pipeline = types.SimpleNamespace(model=model, vocabularies=vocabularies)
    writer = create_writer(job_dir, pipeline=pipeline)
    for step in steps:
        writer.write_validation(step, VALIDATION)
    writer.close()
    return model


@pytest.fixture(scope="module")
def vocabularies():
    settings = VocabularySettings(level="char", merges=False)
    return train_vocabularies([("風景", "风景")], settings, ("ja", "zh"))


def test_write_validation_escapes_samples(vocabularies, tmp_path):
    write_validations(tmp_path, vocabularies, [1])
    [(_, table)] = read_series(tmp_path, "dev/samples")
    assert table.item().replace(b" ", b"").endswith(b"\n|&#60;a&#62;|b&#124;c|007|")


def test_projector_serves_latest_embeddings_from_moved_job(vocabularies, tmp_path):
    model = write_validations(tmp_path / "original", vocabularies, [1, 10])
    job_dir = (tmp_path / "original").rename(tmp_path / "moved")
    assert "original" not in (job_dir / "tensorboard/projector_config.pbtxt").read_text()
    table, labels = query_projector(job_dir, "pieces")
    np.testing.assert_array_equal(table, model.target_embedding.table.numpy())
    assert labels == vocabularies.target.labels
    assert [path.name for path in job_dir.rglob("*.index")] == ["embeddings-10.index"]


def test_projector_keeps_user_files_with_its_prefix(vocabularies, tmp_path):
    (path := tmp_path / "tensorboard/embeddings-1.png").parent.mkdir()
    path.touch()
    write_validations(tmp_path, vocabularies, [2])
    assert path.exists()


def test_projector_keeps_rows_of_whitespace_pieces_in_separate_vocabulary(vocabularies, tmp_path):
    pieces = [Piece(Kind.TEXT, text) for text in (" ", "\t", "\n", "\u3000", "\ufeff", "last")]
    source = dataclasses.replace(vocabularies.source, pieces=(*RESERVED_PIECES, *pieces))
    model = write_validations(tmp_path, Vocabularies(source, vocabularies.target), [1])

    table, labels = query_projector(tmp_path, "source_pieces")
    np.testing.assert_array_equal(table, model.source_embedder.embedding.table.numpy())
    assert labels[len(RESERVED_PIECES) :] == [
        "␣",
        "<U+0009>",
        "<U+000A>",
        "<U+3000>",
        "<U+FEFF>",
        "last",
    ]
    table, _ = query_projector(tmp_path, "target_pieces")
    np.testing.assert_array_equal(table, model.target_embedding.table.numpy())


def test_summary_writer_discards_steps_after_resumed_checkpoint(tmp_path):
    interrupted_writer = create_writer(tmp_path)
    for step in (10, 20, 30, 40):
        interrupted_writer.write_scalars(step, {"loss": 1.0})
    # Event files are read in the order of their names, whose timestamps are whole seconds.
    [path] = (tmp_path / "tensorboard").iterdir()
    path.rename(path.with_name("events.out.tfevents.0"))
    create_writer(tmp_path, step=20).write_scalars(30, {"loss": 2.0})
    assert read_series(tmp_path, "loss") == [(10, 1.0), (20, 1.0), (30, 2.0)]


def test_summary_writer_reports_unwritable_directory(tmp_path):
    (tmp_path / "tensorboard").touch()
    with pytest.raises(UserError, match="tensorboard is a file"):
        create_writer(tmp_path)


@pytest.mark.parametrize(
    ("first", "last", "expected"), [(1, 6, [2, 3, 4]), (1, 3, [2, 3]), (4, 6, [4]), (5, 6, [])]
)
def test_profiler_traces_only_profiled_steps(tmp_path, first, last, expected):
    profiled_steps = MonitoringSettings(profile_steps=(2.0, 4.0)).profiled_steps
    writer = create_writer(tmp_path, first - 1, profiled_steps)
    for step in range(first, last + 1):
        writer.before_update(step)
        with tf.profiler.experimental.Trace(f"marker_{step}"):
            pass
    writer.close()
    profile = b"".join(path.read_bytes() for path in tmp_path.rglob("*.xplane.pb"))
    assert sorted(set(map(int, re.findall(rb"marker_(\d)", profile)))) == expected


@pytest.mark.parametrize("steps", [(20.0,), (25.0, 20.0), (0.0, 5.0), (1.5, 3.0), (1.0, 2.0, 3.0)])
def test_profile_steps_rejects_malformed_range(steps):
    with pytest.raises(UserError, match=r"--profile_steps .*as in 20,25"):
        MonitoringSettings(profile_steps=steps)
