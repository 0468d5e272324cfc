"""Checks that an export must pass before it is published."""

from collections.abc import Sequence

from export.signatures import get_signature_name
from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.core.errors import UserError
from subchar_tf.job.export_layout import GRAPH_FILE
from subchar_tf.translator import Translator

# Prefixes of the ops that run in Python but not in the stock CPU build of TF Serving.
_UNSUPPORTED_OPS = ("PyFunc", "EagerPyFunc", "Addons>", "TFText>", "Cudnn", "Xla", "_Xla", "_Mkl")
_XLA_ATTR = "_XlaMustCompile"


def find_unsupported_ops(export_path: str) -> list[str]:
    """Returns the ops and attributes in `export_path` that TF Serving does not support."""
    from tensorflow.core.protobuf import saved_model_pb2

    serialized = files.read_bytes(files.join(export_path, GRAPH_FILE))
    graph = saved_model_pb2.SavedModel.FromString(serialized).meta_graphs[0].graph_def
    functions = graph.library.function
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    op_names = {node.op for node in nodes if node.op.startswith(_UNSUPPORTED_OPS)}
    if any(_XLA_ATTR in proto.attr and proto.attr[_XLA_ATTR].b for proto in (*nodes, *functions)):
        op_names.add(_XLA_ATTR)
    return sorted(op_names)


def verify_export(path: str, translators: Sequence[Translator], sources: Sequence[str]) -> None:
    """Raises unless the export at `path` is servable and matches `translators` on `sources`."""
    if op_names := find_unsupported_ops(path):
        raise UserError(f"Export aborted: TF Serving does not support {', '.join(op_names)}.")
    with files.avoid_glob_characters(path) as literal_path:
        saved_model = tf.saved_model.load(literal_path)
    signature_names = ("serving_default", get_signature_name("translate", translators[-1]))
    for name, translator in zip(signature_names, translators):
        outputs = saved_model.signatures[name](text=tf.constant(sources))["translation"]
        translations = translator.translate(sources)
        for source, actual, expected in zip(sources, outputs.numpy(), translations):
            if actual.decode() != expected:
                raise UserError(
                    f"Export aborted: the SavedModel translates {source!r} as "
                    f"{actual.decode()!r}, but the checkpoint as {expected!r}."
                )
        sources = translations  # The input of the reverse direction.
