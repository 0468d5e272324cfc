"""Fixtures for all tests. Expensive ones are built once, even with several test processes."""

import dataclasses
import os
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
from hypothesis import settings

from subchar_tf.core import cli
from subchar_tf.core.backend import tf
from subchar_tf.core.cuda import validate_gpu_access
from subchar_tf.core.errors import UserError
from subchar_tf.translator import Translator
from tests.micro_models import MICRO_MODEL_FLAGS
from tfrecords_builder.build import build_records
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.demo import LANGUAGES, generate_corpus
from tfrecords_builder.flags import resolve_data_config
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies
from trainer import task

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="Fail if TensorFlow sees no GPU.")


def pytest_configure(config):
    if tf.config.list_physical_devices("GPU"):
        return
    if config.getoption("--require-gpu"):
        try:
            validate_gpu_access()
        except UserError as error:
            raise pytest.UsageError(str(error)) from None
        raise pytest.UsageError(
            "TensorFlow sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES, and install the "
            "gpu extra: pip install -c constraints.txt -e '.[dev,gpu]'."
        )
    # The tests of replicas need two devices, and the CPU can be split only before the first op.
    [cpu] = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture
def gpus():
    return tf.config.list_physical_devices("GPU")


@pytest.fixture
def disable_tensor_float_32():
    """Recent GPUs otherwise multiply float32 matrices with 10 fraction bits."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
    yield
    tf.config.experimental.enable_tensor_float_32_execution(True)


@pytest.fixture
def two_replicas(gpus):
    """The fields of `HardwareSettings` that select two GPUs, or else two logical CPUs."""
    if len(gpus) not in (0, 2):
        pytest.skip("needs exactly two GPUs: select them with CUDA_VISIBLE_DEVICES")
    return {"strategy": "mirrored", "cpu_replicas": 1 if gpus else 2}


@pytest.fixture
def precision(request, gpus):
    """An indirect parameter. Skips the test if the GPU does not support that precision."""
    details = map(tf.config.experimental.get_device_details, gpus)
    if request.param == "bfloat16" and any(x["compute_capability"] < (8, 0) for x in details):
        pytest.skip("bfloat16 needs compute capability 8.0")
    return request.param


@pytest.fixture(scope="session")
def shared_directory(pytestconfig):
    """The directory of corpora that are not part of the repository."""
    directory = pytestconfig.rootpath.parent / "shared"
    if not (directory / "corpora").is_dir():
        pytest.skip("needs the ../shared directory")
    return directory


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """`build_once(name, build)` returns a directory that `build(directory)` has created."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def get_directory(name, build):
        with filelock.FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                build(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return get_directory


@dataclasses.dataclass
class Corpus:
    directory: Path

    def read_lines(self, file_name):
        return (self.directory / file_name).read_text(encoding="utf-8").splitlines()

    def format_flags(self, source="ja", target="zh"):
        """Returns the flags that name the training and dev files of a language pair."""
        return [
            f"--{split}_{side}={self.directory / split}.{language}"
            for split in ("train", "dev")
            for side, language in (("source", source), ("target", target))
        ]


@pytest.fixture(scope="session")
def corpus(build_once):
    """Synthetic `{train,dev,test}.{ja,zh,en}` files, of 600, 20 and 20 lines."""

    def write_corpus(directory):
        directory.mkdir()
        for split, triples in generate_corpus(train_size=600, held_out_size=20).items():
            for language in LANGUAGES:
                text = "".join(triple[language] + "\n" for triple in triples)
                (directory / f"{split}.{language}").write_text(text, encoding="utf-8")

    return Corpus(build_once("corpus", write_corpus))


@pytest.fixture(scope="session")
def dataset(build_once, corpus):
    """The ja-zh records of `corpus`, with the vocabulary recipe of transformer_mpe. Read only."""
    flags = cli.parse_flags("", task.GROUPS, [*corpus.format_flags(), "--algorithm=unigram"])
    config = resolve_data_config(flags)
    directory = build_once("dataset", lambda path: build_records(str(path), config))
    return PreparedDataset.find(str(directory))


@pytest.fixture(scope="session")
def stroke_vocabularies():
    """A joint vocabulary without merges: each Han character and each word takes several pieces."""
    vocabulary_settings = VocabularySettings(level="stroke", merges=False)
    return train_vocabularies([("風景を見るです。 a word", "学校")], vocabulary_settings)


@pytest.fixture(scope="session")
def run_trainer():
    """`run_trainer(*flags)` runs `trainer.task` in this process, on a minimal model."""

    def run(*flags):
        task.main(cli.parse_flags("", task.GROUPS, [*MICRO_MODEL_FLAGS, *map(str, flags)]))

    return run


@pytest.fixture(scope="session")
def run_module(pytestconfig):
    """`run_module(module, *flags, stdin=b"")` runs `python -m module` and returns the result."""

    def run(module, *flags, stdin=b""):
        arguments, root = [sys.executable, "-m", module, *map(str, flags)], pytestconfig.rootpath
        return subprocess.run(arguments, input=stdin, capture_output=True, cwd=root, timeout=600)

    return run


@pytest.fixture(scope="session")
def job_dir(build_once, dataset, run_trainer):
    """A job that has fitted `dataset`, with `export/1`. Read only, and for integration tests."""
    flags = ("--width=64", "--train_steps=500", "--validate_every=250", "--learning_rate=0.008")

    def train_job(directory):
        shutil.copytree(dataset.directory, directory / "data")
        run_trainer(f"--job_dir={directory}", *flags)

    return build_once("job", train_job)


@pytest.fixture(scope="session")
def translator(job_dir):
    return Translator.load(job_dir)
