"""The synthetic corpus that the trainer uses when no corpus is given."""

import dataclasses
import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from subchar_tf.core import files
from subchar_tf.core.cli import Flags
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from tfrecords_builder.dataset import PreparedDataset
from tfrecords_builder.demo import generate_corpus
from tfrecords_builder.settings import SIDES
from trainer.config.recipes import Recipe
from trainer.config.settings import TrainingLimits

DEMO_DIRECTORY = "synthetic-corpus"


class _DemoFile(NamedTuple):
    flag: str
    name: str
    content: bytes


def resolve_demo_languages(explicit_flags: Flags) -> tuple[str, str]:
    source, target = explicit_flags.get("source_lang"), explicit_flags.get("target_lang")
    source = source or ("zh" if target == "ja" else "ja")
    return source, target or ("ja" if source == "zh" else "zh")


def _generate_files(languages: tuple[str, str], monolingual: bool) -> Iterator[_DemoFile]:
    for split, triples in generate_corpus().items():
        for index, (side, language) in enumerate(zip(SIDES, languages)):
            # An unsupervised model sees no sentence together with its translation.
            prefix = "mono" if split == "train" and monolingual else split
            rows = triples[index::2] if prefix == "mono" else triples
            content = "".join(row[language] + "\n" for row in rows).encode()
            yield _DemoFile(f"{prefix}_{side}", f"{split}.{language}", content)


def write_demo_corpus(job_dir: str, languages: tuple[str, str], *, monolingual: bool) -> Flags:
    """Writes the corpus into `job_dir`, and returns the flags that name it."""
    log_message("No corpus was given, so this is a demo on synthetic, model-written sentences.")
    flags: Flags = {"source_lang": languages[0], "target_lang": languages[1]}
    for flag, name, content in _generate_files(languages, monolingual):
        path = files.join(job_dir, DEMO_DIRECTORY, name)
        if files.path_exists(path) and files.read_bytes(path) != content:
            raise UserError(f"The demo would overwrite {path}. Choose another --job_dir.")
        files.write_file(path, content)
        flags[flag] = (path,) if name.startswith("train") else path
    return flags


def is_demo(dataset: PreparedDataset) -> bool:
    """Returns whether `dataset` was built from the demo's files, judging by their content."""
    corpus_files, languages = dataset.config.files, dataset.config.corpus.languages
    if DEMO_DIRECTORY not in corpus_files.test_source:  # saves generating the corpus
        return False
    demo_files = _generate_files(languages, corpus_files.is_unsupervised())
    digests = [hashlib.sha256(file.content).hexdigest() for file in demo_files]
    return sorted(digests) == sorted(dataset.manifest.digests)


def shorten_recipe(recipe: Recipe) -> Recipe:
    monitoring = dataclasses.replace(recipe.monitoring, validate_every=400, log_every=100)
    return recipe._replace(limits=TrainingLimits(train_steps=1200), monitoring=monitoring)
