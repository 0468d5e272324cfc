"""The architecture and dimensions of a model."""

import dataclasses

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting
from subchar_tf.models.catalog import CATALOG, SIZES, ModelSpec


@dataclasses.dataclass(frozen=True)
class ModelSettings(Settings):
    """Model. A dimension left at 0 comes from --size."""

    model: str = setting("transformer_mpe", "The architecture.", choices=tuple(CATALOG))
    size: str | None = setting(
        None, "Dimensions and recipe. Default: by corpus size and hardware.", choices=SIZES
    )
    width: int = setting(0, "Hidden size of embeddings and layers; a multiple of 8.", maximum=8192)
    encoder_layers: int = setting(0, "Number of encoder layers.", maximum=64)
    decoder_layers: int = setting(0, "Number of decoder layers.", maximum=64)
    heads: int = setting(0, "Number of attention heads of a Transformer.")
    inner_width: int = setting(0, "Feed-forward size of a Transformer.", maximum=65536)
    private_layers: int | None = setting(
        None, "For unmt: the number of encoder and decoder layers that are language-specific."
    )
    mpe: bool | None = setting(
        None, "Add multi-layer positional embeddings. Default: for transformer_mpe and unmt."
    )
    mpe_width: int = setting(10, "Size of the MPE tag embeddings.", minimum=1, maximum=1024)
    ngrams: int = setting(0, "Also embed a piece's component n-grams up to this order.", maximum=8)
    pooling: bool | None = setting(
        None, "Pool a character's pieces into one encoder position. Default: for transformer_mpe."
    )
    stride: int = setting(1, "Downsampling factor between encoder layers.", minimum=1, maximum=16)
    source_factors: bool = setting(
        False, "Embed each source character's first component, structure and stroke count."
    )

    @property
    def spec(self) -> ModelSpec:
        return CATALOG[self.model]

    @property
    def is_bidirectional(self) -> bool:
        return self.spec.is_bidirectional

    def resolve(self, default_size: str) -> "ModelSettings":
        """Fills the unset fields from the catalog, at `default_size` unless `size` is set."""
        spec, size = self.spec, self.size or default_size
        if spec.mpe is not None and self.mpe not in (None, spec.mpe):
            raise UserError(
                f"--model={self.model} contradicts --mpe={self.mpe}. "
                "transformer_mpe is the Transformer with MPE, transformer the one without."
            )
        if size not in spec.dimensions:
            sizes = ", ".join(spec.dimensions)
            raise UserError(f"--size={size}: --model={self.model} has the sizes {sizes} only.")
        values = {n: getattr(self, n) or x for n, x in spec.dimensions[size]._asdict().items()}
        if self.private_layers is not None:
            values["private_layers"] = self.private_layers
        limit = min(values["encoder_layers"], values["decoder_layers"]) * spec.is_bidirectional
        if values["private_layers"] > limit:
            raise UserError(f"This --model={self.model} can have {limit} --private_layers at most.")
        if values["width"] % 8 or values["width"] % values["heads"]:
            raise UserError(f"--width={values['width']} must be a multiple of 8 and of --heads.")
        if self.stride > 1 and values["encoder_layers"] < 2:
            raise UserError("--stride downsamples between encoder layers. Add --encoder_layers=2.")
        mpe = bool(spec.mpe or spec.is_bidirectional) if self.mpe is None else self.mpe
        pooling = spec.pooling if self.pooling is None else self.pooling
        return dataclasses.replace(self, size=size, mpe=mpe, pooling=pooling, **values)
