"""Resolves command-line flags to a `DataConfig`, and validates them against saved artifacts."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from subchar_tf.core.errors import UserError
from subchar_tf.core.languages import find_chinese_script, find_language, parse_language
from subchar_tf.formats.settings import ReadingSettings
from tfrecords_builder.settings import CorpusFiles, CorpusSettings, DataConfig
from tfrecords_builder.vocabulary.settings import VocabularySettings

if TYPE_CHECKING:
    from tfrecords_builder.dataset import PreparedDataset

DATA_GROUPS = (CorpusFiles, ReadingSettings, CorpusSettings, VocabularySettings)
_LANGUAGE_FLAGS = ("source_lang", "target_lang")


def _infer_language(path: str) -> str | None:
    """Returns the language in a file name such as `train.ja.gz` or `news.ja-zh.zh_CN`."""
    parts = path.rpartition("/")[2].split(".")
    return next(filter(None, map(find_language, reversed(parts))), None)


def _infer_languages(paths: Sequence[str], flags: Mapping[str, Any]) -> Sequence[str | None]:
    """Infers the languages from two `paths`, from --columns, or from a name like `a.ja-zh.tsv`."""
    if len(paths) == 2:
        return [_infer_language(path) for path in paths]
    pair: Sequence[str | None] = [find_language(column) for column in flags.get("columns", ())]
    if not (pair and all(pair)):
        tags = map(find_language, re.split(r"[\W_]", paths[0].rpartition("/")[2]))
        pairs = (pair for pair in itertools.pairwise(tags) if all(pair) and pair[0] != pair[1])
        pair = next(pairs, (None, None))
    is_reversed = flags.get("source_lang") == pair[1] or flags.get("target_lang") == pair[0]
    return pair[::-1] if is_reversed else pair


def resolve_languages(explicit_flags: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `explicit_flags` with language codes, inferred from the file names if omitted."""
    flags = dict(explicit_flags)
    for name in _LANGUAGE_FLAGS:
        if script := find_chinese_script(flags.get(name) or ""):
            flags.setdefault("chinese_script", script)
    flags |= {name: parse_language(flags[name]) for name in _LANGUAGE_FLAGS if flags.get(name)}
    corpus_files = CorpusFiles.from_flags(flags)
    if corpora := corpus_files.list_corpora("train") or list(zip(*corpus_files.list_monolingual())):
        languages = _infer_languages(corpora[0], flags)
        for name, language, path in zip(_LANGUAGE_FLAGS, languages, itertools.cycle(corpora[0])):
            flags[name] = flags.get(name) or language
            if not flags[name]:
                raise UserError(
                    f"Cannot infer a language from the file name {path}. "
                    "Add --source_lang and --target_lang: ja, zh or en."
                )
    if "source_lang" in flags and flags["source_lang"] == flags.get("target_lang"):
        raise UserError("--source_lang and --target_lang are the same. Check the flags.")
    return flags


def resolve_data_config(explicit_flags: Mapping[str, Any]) -> DataConfig:
    """Returns the validated `DataConfig` of `explicit_flags`, which need not name corpus files."""
    DataConfig.from_dict(explicit_flags)  # language inference relies on a valid --columns
    return DataConfig.from_dict(resolve_languages(explicit_flags))


def apply_vocabulary_defaults(
    defaults: VocabularySettings, explicit_flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Merges `defaults` into `explicit_flags`. Without merges, only the default level applies."""
    has_merges = explicit_flags.get("merges", True) and explicit_flags.get("level") != "word"
    return {**(defaults.to_dict() if has_merges else {"level": defaults.level}), **explicit_flags}


def inherit_vocabulary_flags(
    saved_flags: Mapping[str, Any], explicit_flags: Mapping[str, Any], artifact_path: str
) -> dict[str, Any]:
    """Merges a vocabulary's `saved_flags` into `explicit_flags`. A conflict raises `UserError`."""
    flags = {**saved_flags, **explicit_flags}
    requested = VocabularySettings.from_flags(flags).to_portable_dict()
    VocabularySettings.from_flags(saved_flags).validate_unchanged(
        {name: requested[name] for name in saved_flags},
        artifact_path,
        "Its weights depend on its vocabulary: remove that flag.",
    )
    return flags


def validate_dataset_flags(
    dataset: "PreparedDataset", explicit_flags: Mapping[str, Any], hint: str
) -> None:
    """Raises `UserError`, ending in `hint`, if `dataset` conflicts with `explicit_flags`."""
    config = dataset.config
    for group in (config.reading, config.corpus, config.vocabulary):
        group.validate_unchanged(explicit_flags, dataset.directory, hint)
    names = (*CorpusFiles.TEACHER_FLAGS, "teacher_beam_size")
    teacher_flags = {name: explicit_flags[name] for name in names if name in explicit_flags}
    config.files.validate_unchanged(teacher_flags, dataset.directory, hint)
    corpus_files = CorpusFiles.from_flags(explicit_flags)
    if corpus_files.list_paths() and not dataset.matches_files(corpus_files):
        raise UserError(f"{dataset.directory} was built from other data than these files. {hint}")
