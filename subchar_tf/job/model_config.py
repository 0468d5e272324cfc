"""Everything besides the weights that is needed to rebuild a model and run it."""

import dataclasses

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import parse_saved, validate_keys
from subchar_tf.inference.language_pair import LanguagePairStats
from subchar_tf.models.settings import ModelSettings
from subchar_tf.oov.bigram_counts import BigramCounts
from subchar_tf.tokenization.vocabulary import Vocabularies

FORMAT_VERSION = 1
MODEL_CONFIG_FILE = "model.json"


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    settings: ModelSettings
    language_pair: LanguagePairStats
    level: str
    vocabularies: Vocabularies
    bigram_counts: BigramCounts  # of all source text that the weights were trained on
    samples: tuple[str, ...]  # dev sentences, to warm up and verify exports with

    @property
    def directions(self) -> list[str]:
        """The translation directions, such as `ja-zh`. The first is the default."""
        pair = self.language_pair[:2]
        return ["-".join(pair), "-".join(pair[::-1])][: 1 + self.settings.is_bidirectional]

    def save(self, directory: str) -> None:
        self.vocabularies.save(directory)
        self.bigram_counts.save(directory)
        content = {
            "settings": self.settings.to_dict(),
            "bitext": self.language_pair._asdict(),
            "level": self.level,
            "vocabulary_hash": self.vocabularies.hash,
            "samples": self.samples,
        }
        files.write_json(files.join(directory, MODEL_CONFIG_FILE), FORMAT_VERSION, content)

    @classmethod
    def load(cls, directory: str) -> "ModelConfig":
        path = files.join(directory, MODEL_CONFIG_FILE)
        saved, vocabularies = files.read_json(path, FORMAT_VERSION), Vocabularies.load(directory)
        validate_keys(saved, ("settings", "bitext", "level", "vocabulary_hash", "samples"), path)
        if vocabularies.hash != saved["vocabulary_hash"]:
            raise UserError(f"The vocabulary in {directory} does not match {path}. Restore it.")
        return cls(
            parse_saved(ModelSettings, saved["settings"], path),
            parse_saved(LanguagePairStats, saved["bitext"], path),
            saved["level"],
            vocabularies,
            BigramCounts.load(directory),
            tuple(saved["samples"]),
        )
