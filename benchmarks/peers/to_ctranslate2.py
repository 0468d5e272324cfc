"""Converts the output of `write_weights` to a CTranslate2 model, in CTranslate2's environment.

python -m benchmarks.peers.to_ctranslate2 WEIGHTS OUTPUT
"""

import sys
from pathlib import Path

import numpy as np
from ctranslate2 import specs


def convert_model(directory: Path, output_directory: str) -> None:
    arrays = np.load(directory / "weights.npz")
    spec = specs.TransformerSpec.from_config(
        tuple(arrays["layers"]), int(arrays["heads"]), rms_norm=True
    )
    unit_scale = np.ones_like(arrays["output_gain/scale"])
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = arrays["positions"]
        for index, layer in enumerate(stack.layer):
            attention, ffn = layer.self_attention, layer.ffn
            sublayers = [
                (attention, attention.linear, ["self_qkv", "self_merge"]),
                (ffn, [ffn.linear_0, ffn.linear_1], ["ffn_inner", "ffn_outer"]),
            ]
            if side == "decoder":
                cross = layer.attention
                sublayers.append((cross, cross.linear, ["cross_q", "cross_kv", "cross_merge"]))
            for sublayer, linears, names in sublayers:
                sublayer.layer_norm.gamma = unit_scale
                for linear, name in zip(linears, names, strict=True):
                    linear.weight = arrays[f"{side}_{index}_{name}"].T.copy()
    spec.encoder.layer_norm.gamma = unit_scale
    spec.decoder.layer_norm.gamma = arrays["output_gain/scale"]
    spec.encoder.embeddings[0].weight = arrays["source_table"]
    spec.decoder.embeddings.weight = arrays["target_table"]
    spec.decoder.projection.weight = arrays["output_table"]

    vocabulary = (directory / "vocabulary").read_text().split()
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.unk_token = vocabulary[0]
    spec.config.layer_norm_epsilon = float(arrays["epsilon"])
    spec.validate()
    spec.optimize()
    spec.save(output_directory)


if __name__ == "__main__":
    convert_model(Path(sys.argv[1]), sys.argv[2])
