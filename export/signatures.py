"""The SavedModel's signatures, and the root object that tracks their resources."""

from collections.abc import Sequence
from typing import Any

from subchar_tf.core.backend import graph_function, tf
from subchar_tf.inference.graph_decomposer import GraphDecomposer
from subchar_tf.inference.pipeline import Outputs
from subchar_tf.job.export_layout import get_attribute_name
from subchar_tf.translator import Translator

_TEXT_SPEC = tf.TensorSpec([None], tf.string, "text")
_PAIR_SPECS = [tf.TensorSpec([None], tf.string, name) for name in ("source", "target")]


def _build_task_signatures(translator: Translator) -> dict[str, Any]:
    """Returns the signatures for the direction of `translator`, by task."""
    pipeline, settings = translator.pipeline, translator.settings
    translate = graph_function(lambda text: pipeline.translate(text, settings), _TEXT_SPEC)

    def translate_best(text: tf.Tensor) -> Outputs:
        return {name: output[:, 0] for name, output in translate(text).items()}

    def translate_n_best(text: tf.Tensor) -> Outputs:
        outputs, hypothesis_count = translate(text), settings.n_best or settings.beam_size
        return {
            "translations": outputs["translation"][:, :hypothesis_count],
            "scores": outputs["score"][:, :hypothesis_count],
            "status": outputs["status"][:, 0],
        }

    return {
        "translate": graph_function(translate_best, _TEXT_SPEC),
        "n_best": graph_function(translate_n_best, _TEXT_SPEC),
        "score": graph_function(pipeline.score, *_PAIR_SPECS),
    }


def get_signature_name(task: str, translator: Translator) -> str:
    """Returns the name of `task` in the direction of `translator`, such as `translate_zh_ja`."""
    return f"{task}_{translator.source_lang}_{translator.target_lang}"


def build_servable(translators: Sequence[Translator]) -> tuple[tf.Module, dict[str, Any]]:
    """Returns the root object and the signatures. `translators` has one entry per direction."""
    pipelines = [translator.pipeline for translator in translators]
    source, target = pipelines[0].vocabularies
    root = tf.Module()
    # Track the raw variables: the C++ loader rejects a SavedModel that tracks a Keras model.
    variables = pipelines[0].model.get_named_variables()
    root.weights = {get_attribute_name(name): variable for name, variable in variables.items()}
    root.source_tokenizers = [pipeline.source_tokenizer for pipeline in pipelines]
    root.target_tokenizers = [pipeline.target_tokenizer for pipeline in pipelines]
    root.weight_cache = pipelines[0].weight_cache
    root.decomposer = GraphDecomposer(source.decompositions or target.decompositions)

    def decompose(text: tf.Tensor) -> Outputs:
        # TF Serving checks no shapes, and these ops alone would flatten a nested list.
        return root.decomposer.decompose(tf.ensure_shape(text, _TEXT_SPEC.shape))

    forward = _build_task_signatures(translators[0])
    signatures = {
        "serving_default": forward["translate"],
        "n_best": forward["n_best"],
        "decompose": graph_function(decompose, _TEXT_SPEC),
        "compose": graph_function(root.decomposer.compose, _TEXT_SPEC),
        "score": forward["score"],
    }
    for reverse_translator in translators[1:]:
        signatures[get_signature_name("translate", translators[0])] = forward["translate"]
        for task, function in _build_task_signatures(reverse_translator).items():
            signatures[get_signature_name(task, reverse_translator)] = function
    return root, signatures
