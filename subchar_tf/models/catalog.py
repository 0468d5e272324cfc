"""The models by name, with their dimensions and capabilities. Imports none of them."""

from collections.abc import Mapping
from typing import NamedTuple

SIZES = ("tiny", "small", "fast", "base")


class ModelDimensions(NamedTuple):
    """The fields have the names of their flags."""

    width: int
    encoder_layers: int
    decoder_layers: int
    heads: int = 1
    inner_width: int = 0
    private_layers: int = 0


class ModelSpec(NamedTuple):
    implementation: str  # "module:class"
    recipe: str  # its key in `trainer.config.recipes.RECIPES`
    dimensions: Mapping[str, ModelDimensions]  # by size
    mpe: bool | None = None  # None leaves it to --mpe
    pooling: bool = False  # the default of --pooling
    is_bidirectional: bool = False  # learns both directions, from monolingual text
    uses_cudnn: bool = False  # in training on a GPU
    supports_packing: bool = False  # trains on rows of several pairs


_TRANSFORMER = "subchar_tf.models.transformer:Transformer"
_TINY, _SMALL = ModelDimensions(128, 2, 2, 4, 512), ModelDimensions(256, 3, 3, 4, 1024)
_FAST, _BASE = ModelDimensions(192, 4, 1, 4, 384), ModelDimensions(512, 6, 6, 8, 2048)
_TRANSFORMER_SIZES = {"tiny": _TINY, "small": _SMALL, "fast": _FAST, "base": _BASE}
_UNMT_SIZES = {"tiny": _TINY, "small": _SMALL, "base": ModelDimensions(512, 4, 4, 8, 2048, 1)}
_GNMT_SIZES = {
    "tiny": ModelDimensions(128, 1, 2),
    "small": ModelDimensions(256, 2, 2),
    "base": ModelDimensions(512, 7, 8),
}
_RNNSEARCH_SIZES = {size: ModelDimensions(x.width, 1, 1) for size, x in _GNMT_SIZES.items()}

CATALOG = {
    "transformer_mpe": ModelSpec(
        _TRANSFORMER,
        "transformer_mpe",
        _TRANSFORMER_SIZES,
        mpe=True,
        pooling=True,
        supports_packing=True,
    ),
    "transformer": ModelSpec(
        _TRANSFORMER, "transformer", _TRANSFORMER_SIZES, mpe=False, supports_packing=True
    ),
    "gnmt": ModelSpec("subchar_tf.models.gnmt:GNMT", "lstm", _GNMT_SIZES, uses_cudnn=True),
    "unmt": ModelSpec(
        "subchar_tf.models.unmt:UNMTTransformer", "unmt", _UNMT_SIZES, is_bidirectional=True
    ),
    "rnnsearch": ModelSpec(
        "subchar_tf.models.rnnsearch:RNNSearch", "lstm", _RNNSEARCH_SIZES, uses_cudnn=True
    ),
}
