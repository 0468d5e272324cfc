"""Synthetic pairs: distillation, back-translation and word-by-word translation."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tqdm import tqdm

from subchar_tf.core import files
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import Pair
from subchar_tf.job.loading import load_model_config
from subchar_tf.translator import Translator
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import Corpus
from tfrecords_builder.corpus.shuffle_buckets import take_entries
from tfrecords_builder.settings import SIDES, DataConfig

_CHUNK_SENTENCES = 4096
_LEXICON_CHARACTERS = 8_000_000

TranslateFunction = Callable[[Sequence[str]], Iterable[str]]
Teachers = Sequence[TranslateFunction | None]  # by the side that each translates from


def load_teachers(config: DataConfig) -> Teachers:
    """Returns the translate functions of --distill_from and --reverse_model, or None if unset."""
    languages, beam_size = config.corpus.languages, config.files.teacher_beam_size
    teachers = []
    for flag, pair in zip(config.files.TEACHER_FLAGS, (languages, languages[::-1])):
        path, direction = getattr(config.files, flag), "-".join(pair)
        if path and direction not in (supported := load_model_config(path).directions):
            raise UserError(f"--{flag} needs a {direction} model, but {path} is {supported[0]}.")
        options: dict[str, Any] = {"direction": direction, "beam_size": beam_size}
        teachers.append(Translator.load(path, **options).translate if path else None)
    return teachers


def _translate_to_pairs(
    sentences: Iterator[str], translate: TranslateFunction, name: str = "the corpus"
) -> Iterator[Pair]:
    """Yields each of `sentences` with its translation. `name` labels the progress bar."""
    lines = iter(tqdm(sentences, f"Translating {name}", unit=" lines", disable=None, leave=False))
    while chunk := list(itertools.islice(lines, _CHUNK_SENTENCES)):
        yield from zip(chunk, translate(chunk))


def _build_lexicon_translators(
    texts: list[Iterator[str]], languages: tuple[str, str], directory: str
) -> list[TranslateFunction]:
    """Induces lexicons and saves them in `directory`. Restores what it consumes of `texts`."""
    from tfrecords_builder.corpus import lexicon_induction  # SciPy is slow to import

    log_message("Inducing a lexicon from the monolingual text.")
    sides = ((((line, ""), 0) for line in text) for text in texts)
    samples = [[line for (line, _), _ in take_entries(side, _LEXICON_CHARACTERS)] for side in sides]
    texts[:] = map(itertools.chain, samples, list(texts))
    lexicons = lexicon_induction.induce_lexicons(samples, languages)
    for lexicon in lexicons:
        name = f"lexicon.{lexicon.source_lang}-{lexicon.target_lang}.tsv"
        rows = (f"{word}\t{translation}\n" for word, translation in lexicon.words.items())
        files.write_file(files.join(directory, name), "".join(rows))
    return [functools.partial(map, lexicon.translate_sentence) for lexicon in lexicons]


def add_synthetic_pairs(
    corpus: Corpus, teachers: Teachers, config: DataConfig, directory: str, stats: FilterStats
) -> None:
    """Distills the parallel text of `corpus`, and adds monolingual text with its translations."""
    if teacher := teachers[0]:
        log_message(f"Translating the corpus with {config.files.distill_from}.")
        corpus.replace_targets(lambda sources: _translate_to_pairs(sources, teacher), stats)
    texts = [corpus.read_sentences(side, stats) for side in range(2)]
    if config.files.is_unsupervised():
        if not corpus.dev_texts:
            corpus.hold_out_sentences(texts)
        teachers = _build_lexicon_translators(texts, config.corpus.languages, directory)
    side_patterns = config.files.list_monolingual()
    for side, patterns, text, translate in zip(SIDES, side_patterns, texts, teachers):
        if patterns and translate:
            pairs = _translate_to_pairs(text, translate, name := ",".join(patterns))
            pairs = pairs if side == "source" else (pair[::-1] for pair in pairs)
            corpus.add_synthetic_corpus(name, side, pairs)
