"""Locates a run's files in the corpus directory, and withholds characters from training."""

import functools
import itertools
from collections.abc import Sequence

from subchar_tf.core import files
from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import Pair, read_aligned
from tfrecords_builder.settings import SIDES
from trainer.evaluation.slices import count_han
from trainer.experiment.settings import ExperimentSettings

_FREQUENT_COVERAGE = 0.97
_MAX_SCORED_PAIRS = 2000


def _list_files(directory: str, name: str) -> list[str]:
    """Returns the existing paths of `name`, plain or compressed."""
    paths = (files.join(directory, name + extension) for extension in ("", *files.DECOMPRESSORS))
    return list(filter(files.path_exists, paths))


def _find_file(directory: str, name: str) -> str:
    if paths := _list_files(directory, name):
        return paths[0]
    raise UserError(f"There is no {name} in {directory}. Check --corpus and the grid.")


def _find_split(directory: str, split: str, languages: Sequence[str]) -> list[str]:
    return [_find_file(directory, f"{split}.{language}") for language in languages]


def _write_split(directory: str, split: str, languages: Sequence[str], pairs: list[Pair]) -> None:
    for side, language in enumerate(languages):
        text = "".join(f"{pair[side]}\n" for pair in pairs)
        files.write_file(files.join(directory, f"{split}.{language}"), text)


def withhold_characters(pairs: list[Pair], char_count: int) -> tuple[list[Pair], list[Pair]]:
    """Returns the pairs with no withheld character, and those with one in the source.

    Withholds the `char_count` most frequent characters beyond 97% coverage of source Han text.
    """
    ranking = count_han(source for source, _ in pairs).most_common()
    coverage = list(itertools.accumulate((count for _, count in ranking), initial=0))
    threshold = _FREQUENT_COVERAGE * coverage[-1]
    candidates = [char for (char, _), covered in zip(ranking, coverage) if covered >= threshold]
    if len(candidates) < char_count:
        raise UserError(f"Only {len(candidates)} characters can be withheld. Lower --withhold.")
    withheld = set(candidates[:char_count])
    training_pairs = [pair for pair in pairs if withheld.isdisjoint(pair[0] + pair[1])]
    return training_pairs, [pair for pair in pairs if not withheld.isdisjoint(pair[0])]


@functools.cache
def _prepare_withheld_splits(settings: ExperimentSettings, languages: Sequence[str]) -> str:
    """Writes the splits for `--withhold` and returns their directory."""
    name = "withheld-{}-{}-{}".format(*languages, settings.withhold)
    directory = files.join(settings.experiment_dir, name)
    source, target = _find_split(settings.corpus, "train", languages)
    train, withheld = withhold_characters(list(read_aligned(source, target)), settings.withhold)
    # Recipes are tuned on one half of the withheld pairs and reported on the other.
    dev, test = (withheld[start::2][:_MAX_SCORED_PAIRS] for start in (0, 1))
    for split, pairs in {"train": train, "dev": dev, "test": test}.items():
        _write_split(directory, split, languages, pairs)
    return directory


@functools.cache
def _prepare_excluded_set(
    settings: ExperimentSettings, languages: Sequence[str], is_mono: bool
) -> list[str]:
    """Returns the paths of a set with every scored pair that the trainer's dev set lacks, if any.

    It does not depend on `settings.split`, so both splits score the same models.
    """
    splits = [(settings.corpus, split) for split in (("dev", "test") if is_mono else ("test",))]
    if settings.withhold:
        splits += [(_prepare_withheld_splits(settings, languages), x) for x in ("dev", "test")]
    sets = [
        _find_split(root, split, languages)
        for root, split in splits
        if all(_list_files(root, f"{split}.{language}") for language in languages)
    ]
    if len(sets) <= 1:
        return sets[0] if sets else []
    directory = files.join(settings.experiment_dir, "excluded-{}-{}".format(*languages))
    split = "mono" if is_mono else f"withheld-{settings.withhold}"
    pairs = [pair for source, target in sets for pair in read_aligned(source, target)]
    _write_split(directory, split, languages, pairs)
    return _find_split(directory, split, languages)


def find_training_files(
    settings: ExperimentSettings, languages: Sequence[str], subdirectory: str, is_mono: bool
) -> dict[str, str]:
    """Returns paths by flag name. Monolingual training (`is_mono`) gets no dev set to select on."""
    directory = files.join(settings.corpus, subdirectory) if subdirectory else settings.corpus
    if settings.withhold:
        if is_mono or subdirectory:
            raise UserError("--withhold supports neither --model=unmt nor the key subfolder.")
        directory = _prepare_withheld_splits(settings, languages)
    splits = {"mono": directory} if is_mono else {"train": directory, "dev": settings.corpus}
    paths = {split: _find_split(root, split, languages) for split, root in splits.items()}
    paths["test"] = _prepare_excluded_set(settings, languages, is_mono)
    return {f"{split}_{side}": path for split in paths for side, path in zip(SIDES, paths[split])}


def find_test_sets(settings: ExperimentSettings, languages: Sequence[str]) -> dict[str, list[str]]:
    """Returns the source and reference paths of each set to score, the main set first."""
    roots = {settings.split: settings.corpus}
    if settings.withhold:
        roots["withheld"] = _prepare_withheld_splits(settings, languages)
    return {name: _find_split(root, settings.split, languages) for name, root in roots.items()}
