"""The options for loading a trained model."""

PRECISIONS = {"float32": "float32", "bfloat16": "mixed_bfloat16"}
"""The Keras dtype policy of each compute precision. Weights are always stored in float32."""
