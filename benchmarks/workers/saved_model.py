"""Runs a SavedModel of subchar-tf or of OpenNMT-tf in a session, as TF Serving does."""

import importlib

import numpy as np
import tensorflow as tf

from benchmarks.timing import TranslateFunction, serve_timing_requests


def load_model(path: str, ops_module: str) -> TranslateFunction:
    """Loads the model at `path`, after importing `ops_module` to register its custom ops."""
    importlib.import_module(ops_module)
    session = tf.compat.v1.Session(graph=tf.Graph())
    meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], path)
    signature = meta_graph.signature_def["serving_default"]
    inputs = {key: tensor.name for key, tensor in signature.inputs.items()}
    outputs = {key: tensor.name for key, tensor in signature.outputs.items()}

    def translate_text(lines: list[str]) -> list[str]:
        texts = session.run(outputs["translation"], {inputs["text"]: np.array(lines, object)})
        return [text.decode() for text in texts]

    def translate_tokens(lines: list[str]) -> list[str]:
        rows = [line.split() for line in lines]
        lengths = [len(row) for row in rows]
        padded_rows = [row + [""] * (max(lengths) - len(row)) for row in rows]
        feeds = {inputs["tokens"]: padded_rows, inputs["length"]: lengths}
        results = session.run([outputs["tokens"], outputs["length"]], feeds)
        return [b" ".join(tokens[0, : length[0]]).decode() for tokens, length in zip(*results)]

    return translate_text if "text" in inputs else translate_tokens


if __name__ == "__main__":
    serve_timing_requests(load_model)
