"""Formats the output of `python -m subchar_tf explain`."""

import dataclasses
from collections.abc import Iterable, Iterator

from subchar_tf.core.settings import Settings, setting
from subchar_tf.decomposition.compiler import IDCS, Decompositions, strip_suffix
from subchar_tf.decomposition.settings import DecompositionSettings
from subchar_tf.decomposition.tables import load_decompositions


@dataclasses.dataclass(frozen=True)
class ExplainSettings(Settings):
    """The explain command."""

    model_dir: str = setting("", "A job or export directory: also show its pieces and MPE tags.")
    side: str = setting("source", "The vocabulary to encode with.", choices=("source", "target"))


def _format_tree(
    character: str, ideo: Decompositions, finest: Decompositions, indent: str = ""
) -> Iterator[str]:
    """Yields the component tree of `character`, down to components that are atomic in `finest`."""
    symbols = strip_suffix(ideo.get(character, ""))
    children = [symbol for symbol in symbols if symbol not in IDCS + character]
    for index, child in enumerate(children, 1):
        branch, child_indent = ("└─", "   ") if index == len(children) else ("├─", "│  ")
        if strip_suffix(finest.get(child, child)) == child:
            yield f"{indent}{branch} {child}"
        else:
            yield f"{indent}{branch} {child}  {ideo[child]}"
            yield from _format_tree(child, ideo, finest, indent + child_indent)


def describe_characters(text: str, levels: Iterable[DecompositionSettings]) -> Iterator[str]:
    """Yields the tree of each distinct character of `text`, and its decomposition at `levels`."""
    tables = {settings.level: load_decompositions(settings) for settings in levels}
    for char in dict.fromkeys("".join(text.split())):
        lines = [f"{level:<12} {table[char]}" for level, table in tables.items() if char in table]
        yield f"{char}  U+{ord(char):04X}" + ("" if lines else "  has no decomposition")
        yield from _format_tree(char, tables["ideo"], tables["ideo_finest"])
        yield from (*lines, "")


def describe_pieces(text: str, settings: ExplainSettings) -> Iterator[str]:
    """Yields a table of the pieces of `text` in the vocabulary that `settings` selects."""
    from subchar_tf.core.backend import tf
    from subchar_tf.job.loading import load_model_config
    from subchar_tf.tokenization.mpe_tags import TAG_NAMES
    from subchar_tf.tokenization.tokenizer import Tokenizer

    vocabulary = getattr(load_model_config(settings.model_dir).vocabularies, settings.side)
    tokenizer = Tokenizer(vocabulary)
    ids = tokenizer.encode(tf.constant([text]))
    yield "    id  tag   piece"
    for piece_id, tag in zip(ids.values.numpy(), tokenizer.compute_tags(ids).values.numpy()):
        yield f"{piece_id:>6}  {TAG_NAMES[tag]:<5} {vocabulary.labels[piece_id]}"
