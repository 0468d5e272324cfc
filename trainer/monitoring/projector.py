"""Writes the embedding projector's files, with relative paths so that a job can be moved."""

import re

from tensorboard.plugins import projector

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.markdown import escape_unprintable
from subchar_tf.models.base import TranslationModel
from subchar_tf.tokenization.vocabulary import Vocabularies, Vocabulary

_CHECKPOINT_PREFIX = "embeddings-"
_CHECKPOINT_FILE = re.compile(rf"{_CHECKPOINT_PREFIX}\d+\.(index|data-00000-of-00001)(\.temp\w+)?")


def _format_metadata(vocabulary: Vocabulary) -> str:
    # The projector skips blank lines and splits at tabs, which would misalign later labels.
    return "piece\tkind\tspelling\n" + "".join(
        f"{escape_unprintable(label)}\t{kind}\t{escape_unprintable(text)}\n"
        for label, (kind, text) in zip(vocabulary.labels, vocabulary.pieces)
    )


def write_embeddings(
    directory: str, step: int, model: TranslationModel, vocabularies: Vocabularies
) -> None:
    """Writes the embedding tables of `model` and their labels, replacing earlier steps."""
    names = ["pieces"] if vocabularies.is_joint else ["source_pieces", "target_pieces"]
    embeddings = [model.source_embedder.embedding, model.target_embedding][: len(names)]
    config = projector.ProjectorConfig()
    for name, vocabulary in zip(names, vocabularies):
        files.write_file(files.join(directory, f"{name}.tsv"), _format_metadata(vocabulary))
        config.embeddings.add(tensor_name=name, metadata_path=f"{name}.tsv")
    projector.visualize_embeddings(directory, config)
    # A running TensorBoard reloads a checkpoint only when its name changes.
    prefix = f"{_CHECKPOINT_PREFIX}{step}"
    tf.raw_ops.SaveV2(
        prefix=files.join(directory, prefix),
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=[embedding.get_table().numpy() for embedding in embeddings],
    )
    files.write_file(files.join(directory, "checkpoint"), f'model_checkpoint_path: "{prefix}"\n')
    for name in files.list_directory(directory):
        if _CHECKPOINT_FILE.fullmatch(name) and not name.startswith(f"{prefix}."):
            files.remove_path(files.join(directory, name))
