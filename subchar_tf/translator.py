"""The Python API: text in, text out."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from subchar_tf.core.errors import UserError
from subchar_tf.decoding.greedy import build_sampler
from subchar_tf.decoding.settings import DecodingSettings, SamplingSettings
from subchar_tf.inference.parallel_runner import CHUNK_SIZE, ParallelRunner, Row
from subchar_tf.inference.pipeline import Pipeline
from subchar_tf.inference.sentence_splitter import REJECTION_REASONS
from subchar_tf.job.loading import load_model

_COMPILED_CHUNK_SIZE = 4096


class Translation(NamedTuple):
    text: str
    score: float  # mean log-probability per piece
    status: str  # "ok", "truncated", "too_long", "invalid_utf8" or "unpaired"


class Translator:
    """Translates with a trained model. One instance may serve many threads."""

    def __init__(self, pipeline: Pipeline, settings: DecodingSettings) -> None:
        if settings.n_best > settings.beam_size:
            raise UserError(f"--n_best={settings.n_best} needs a --beam_size at least as large.")
        self.pipeline, self.settings = pipeline, settings
        self.source_lang, self.target_lang = pipeline.language_pair[:2]
        size = _COMPILED_CHUNK_SIZE if pipeline.is_compiled else CHUNK_SIZE
        self._run_search = ParallelRunner(lambda x, _: pipeline.translate(x, settings), 1, size)
        self._run_scoring = ParallelRunner(lambda *inputs: pipeline.score(*inputs[:2]), 2)
        self._get_sampling_runner = functools.cache(self._create_sampling_runner)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        checkpoint: str = "best",
        direction: str = "",
        precision: str = "",
        **decoding: Any,
    ) -> "Translator":
        """Opens a job directory, an export directory or one version of an export.

        `direction`, such as `zh-ja`, selects one of the two of an unsupervised model.
        `precision` and keywords such as `beam_size=1` override the export's, or the defaults.
        """
        loaded_model = load_model(os.fspath(path), checkpoint, precision)
        directions = loaded_model.model_config.directions
        if direction not in ("", *directions):
            raise UserError(f"{path} translates {' and '.join(directions)}, not {direction}.")
        settings = dataclasses.replace(loaded_model.decoding, **{"n_best": 0, **decoding})
        translator = cls(loaded_model.build_pipeline(settings), settings)
        return translator.reversed() if direction in directions[1:] else translator

    def reversed(self) -> "Translator":
        """Returns the other direction of an unsupervised model, on the same weights."""
        if not self.pipeline.model.settings.is_bidirectional:
            raise UserError("Only --model=unmt translates in both directions.")
        return Translator(self.pipeline.reverse(), self.settings)

    def _parse_row(self, row: Row) -> list[Translation]:
        return [
            Translation(text.decode(), score, status.decode())
            for text, score, status in zip(row["translation"], row["score"], row["status"])
        ][: self.settings.n_best or None]

    def n_best(self, texts: Sequence[str]) -> list[list[Translation]]:
        """Returns each text's translations, best first. An invalid text shows in its status."""
        return list(map(self._parse_row, self._run_search(texts)))

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Returns the best translation of each sentence or paragraph.

        Raises `UserError` if a text is rejected; `n_best` reports that text by text instead.
        """
        translations = [alternatives[0] for alternatives in self.n_best(texts)]
        for index, translation in enumerate(translations):
            if reason := REJECTION_REASONS.get(translation.status):
                raise UserError(f"Text {index + 1} {reason}.")
        return [translation.text for translation in translations]

    def _create_sampling_runner(self, temperature: float, top_k: int) -> ParallelRunner:
        settings = dataclasses.replace(self.settings, beam_size=1)
        sampler = functools.partial(build_sampler, temperature, top_k)
        return ParallelRunner(lambda x, seed: self.pipeline.translate(x, settings, sampler(seed)))

    def sample(
        self, texts: Sequence[str], temperature: float = 1.0, top_k: int = 0, seed: int = 0
    ) -> list[Translation]:
        """Samples a translation of each text. The same `texts` and `seed` give the same samples."""
        if not SamplingSettings(temperature, top_k, seed).temperature:
            raise UserError("Sampling needs a temperature above 0.")
        rows = self._get_sampling_runner(temperature, top_k)(texts, seed=seed)
        return [self._parse_row(row)[0] for row in rows]

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[Translation]:
        """Scores each of `targets` as a translation of its source."""
        if len(sources) != len(targets):
            raise UserError(f"There are {len(sources)} sources but {len(targets)} targets.")
        return [
            Translation(target, row["score"], row["status"].decode())
            for target, row in zip(targets, self._run_scoring(sources, targets))
        ]
