"""Converts the output of `write_weights` to SavedModels, in OpenNMT-tf's environment.

python -m benchmarks.peers.to_opennmt WEIGHTS OUTPUT BEAM_SIZE...
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import opennmt
import tensorflow as tf


def _build_model(arrays: Any, vocabulary_path: str) -> Any:
    """Returns a Transformer with subchar-tf's cheaper RMS norm and position table."""

    class TablePositionEncoder(opennmt.layers.PositionEncoder):
        def _encode(self, positions: tf.Tensor, depth: int) -> tf.Tensor:
            return tf.gather(arrays["positions"], tf.convert_to_tensor(positions) - 1)

    def apply_rms_norm(self: Any, inputs: tf.Tensor) -> tf.Tensor:
        mean_square = tf.reduce_mean(tf.square(inputs), -1, keepdims=True)
        return inputs * tf.math.rsqrt(mean_square + float(arrays["epsilon"]))

    opennmt.layers.LayerNorm.call = apply_rms_norm
    hidden_size, ffn_size = arrays["encoder_0_ffn_inner"].shape
    model = opennmt.models.Transformer(
        *(opennmt.inputters.WordEmbedder(hidden_size) for _ in range(2)),
        num_layers=tuple(arrays["layers"]),
        num_units=hidden_size,
        num_heads=int(arrays["heads"]),
        ffn_inner_dim=ffn_size,
        position_encoder_class=TablePositionEncoder,
    )
    model.initialize(dict.fromkeys(["source_vocabulary", "target_vocabulary"], vocabulary_path))
    model.create_variables()
    return model


def _assign_weights(model: Any, arrays: Any) -> None:
    kernels: dict[str, list[Any]] = {}
    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        for index, layer in enumerate(stack.layers):
            attention, ffn, name = layer.self_attention.layer, layer.ffn.layer, f"{side}_{index}"
            qkv = [attention.linear_queries, attention.linear_keys, attention.linear_values]
            kernels |= {
                f"{name}_self_qkv": qkv,
                f"{name}_self_merge": [attention.linear_output],
                f"{name}_ffn_inner": [ffn.inner],
                f"{name}_ffn_outer": [ffn.outer],
            }
            if side == "decoder":
                cross = layer.attention[0].layer
                kernels |= {
                    f"{name}_cross_q": [cross.linear_queries],
                    f"{name}_cross_kv": [cross.linear_keys, cross.linear_values],
                    f"{name}_cross_merge": [cross.linear_output],
                }
    for name, linears in kernels.items():
        for linear, kernel in zip(linears, np.split(arrays[name], len(linears), 1)):
            linear.kernel.assign(kernel)
    # OpenNMT-tf's tables have an extra row for out-of-vocabulary tokens.
    source_table, target_table, output_table = (
        np.pad(arrays[f"{name}_table"], [(0, 1), (0, 0)]) for name in ("source", "target", "output")
    )
    model.features_inputter.embedding.assign(source_table)
    model.labels_inputter.embedding.assign(target_table)
    model.decoder.output_layer.kernel.assign((output_table * arrays["output_gain/scale"]).T)
    model.decoder.output_layer.bias[-1].assign(-1e4)


def convert_model(directory: Path, output_directory: str, beam_sizes: list[str]) -> None:
    arrays = dict(np.load(directory / "weights.npz"))
    model = _build_model(arrays, str(directory / "vocabulary"))
    _assign_weights(model, arrays)
    model.params.update(length_penalty=1, maximum_decoding_length=int(arrays["longest_target"]))
    for beam_size in beam_sizes:
        model.params["beam_width"] = int(beam_size)
        model.export(f"{output_directory}/{beam_size}")


if __name__ == "__main__":
    convert_model(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
