"""A data directory: the manifest, the vocabulary, the shards and the dev set."""

import dataclasses
import functools
import hashlib
import json
from typing import Any, Self

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import parse_saved, validate_keys
from subchar_tf.formats.dispatch import expand_glob
from subchar_tf.formats.plain_text import read_sentences
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.tokenization.vocabulary import Vocabularies
from tfrecords_builder.settings import SPLITS, CorpusFiles, DataConfig

FORMAT_VERSION = 1
MANIFEST_FILE = "manifest.json"
DEV_FILES = ("dev.source.txt", "dev.target.txt")


def compute_digests(corpus_files: CorpusFiles) -> list[str]:
    """Returns the content digests of `corpus_files`, which do not depend on their paths."""
    patterns = corpus_files.list_paths()
    return [files.compute_digest(path) for pattern in patterns for path in expand_glob(pattern)]


def compute_dev_digests(directory: str) -> list[str]:
    return [files.compute_digest(files.join(directory, name)) for name in DEV_FILES]


@dataclasses.dataclass(frozen=True)
class Manifest:
    """The content of `manifest.json`. The field names are its JSON keys."""

    settings: DataConfig
    digests: list[str]  # of the corpus files
    vocabulary_hash: str
    bitext: LanguagePairStats
    shards: dict[str, int]  # pair count by file name
    checksum: int  # CRC-32 of all records
    corpus_pairs: list[int]  # pair count per corpus
    pieces: dict[str, int]  # total piece count by side
    piece_limits: dict[str, int]  # maximum sentence length by side
    real_sides: list[str]  # per corpus, the side that is not synthetic: source, target or both
    dev_pairs: int  # 0 if the dev set is not parallel
    dropped: dict[str, Any]  # pair count and examples by reason
    dev_digests: list[str] | None = None  # of `DEV_FILES`; release 0.1.0 wrote none

    @classmethod
    def load(cls, path: str) -> Self:
        """Reads the manifest at `path`. An unknown or missing key raises `UserError`."""
        saved = files.read_json(path, FORMAT_VERSION)
        manifest = parse_saved(cls, saved, path)
        config = DataConfig.from_dict(saved["settings"])
        validate_keys(saved["settings"], config.to_dict(), path)
        language_pair = parse_saved(LanguagePairStats, saved["bitext"], path)
        return dataclasses.replace(manifest, settings=config, bitext=language_pair)

    def save(self, path: str) -> None:
        nested = {"settings": self.settings.to_dict(), "bitext": self.bitext._asdict()}
        content = {key: value for key, value in vars(self).items() if value is not None}
        files.write_json(path, FORMAT_VERSION, content | nested)


@dataclasses.dataclass(frozen=True)
class PreparedDataset:
    directory: str
    manifest: Manifest

    @classmethod
    def find(cls, directory: str) -> Self | None:
        """Returns the dataset in `directory`, or None if it has no manifest."""
        path = files.join(directory, MANIFEST_FILE)
        return cls(directory, Manifest.load(path)) if files.path_exists(path) else None

    @property
    def config(self) -> DataConfig:
        return self.manifest.settings

    @property
    def language_pair(self) -> LanguagePairStats:
        return self.manifest.bitext

    @property
    def shards(self) -> list[tuple[str, int]]:
        """The path and the pair count of each shard."""
        pair_counts = self.manifest.shards
        return [(files.join(self.directory, name), count) for name, count in pair_counts.items()]

    @property
    def pair_count(self) -> int:
        return sum(self.manifest.shards.values())

    @property
    def fingerprint(self) -> str:
        """A hash of the corpus files, the vocabulary and the records."""
        manifest = self.manifest
        content = [manifest.digests, manifest.vocabulary_hash, manifest.shards, manifest.checksum]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    @functools.cached_property
    def vocabularies(self) -> Vocabularies:
        vocabularies = Vocabularies.load(self.directory)
        if vocabularies.hash != self.manifest.vocabulary_hash:
            raise UserError(
                f"The vocabulary in {self.directory} does not match its records. Rebuild them."
            )
        return vocabularies

    def matches_files(self, corpus_files: CorpusFiles) -> bool:
        """Returns whether `corpus_files` has the roles and the content of this dataset's files."""
        actual, expected = (
            [*map(len, (*map(group.list_corpora, SPLITS), *group.list_monolingual()))]
            for group in (corpus_files, self.config.files)
        )
        return actual == expected and compute_digests(corpus_files) == self.manifest.digests

    def read_dev_texts(self) -> list[list[str]]:
        """Returns each side's dev sentences, which are aligned unless `manifest.dev_pairs` is 0."""
        paths = [files.join(self.directory, name) for name in DEV_FILES]
        texts, manifest = [list(read_sentences(path)) for path in paths], self.manifest
        for path, sentences, digest in zip(paths, texts, manifest.dev_digests or ["", ""]):
            has_other_length = manifest.dev_pairs not in (0, len(sentences))
            if has_other_length or (digest and digest != files.compute_digest(path)):
                hint = "Restore it, or remove that data directory to rebuild it."
                raise UserError(f"{path} has changed since the build. {hint}")
        return texts
