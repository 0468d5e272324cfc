"""One Transformer that encodes and generates both languages (Lample et al. 2018)."""

from typing import Any

from subchar_tf.core.backend import tf
from subchar_tf.layers.embedding import LanguageEmbedding
from subchar_tf.models.base import DecoderOutput, EncoderDecoder
from subchar_tf.models.transformer import (
    Transformer,
    TransformerDecoder,
    TransformerEncoder,
    create_blocks,
)


class LanguageDecoder(TransformerDecoder):
    """Adds the vector of the language `language_id` to every input, the start token included."""

    def __init__(
        self,
        blocks: list[Any],
        dropout_rate: float,
        languages: LanguageEmbedding,
        language_id: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(blocks, dropout_rate, **kwargs)
        self.languages, self.language_id = languages, language_id

    def call(self, x: tf.Tensor, *, training: bool = False, **inputs: Any) -> Any:
        x = self.languages(x, language_id=self.language_id)
        return super().call(x, training=training, **inputs)

    def run_step(self, x: tf.Tensor, *args: Any) -> tuple[DecoderOutput, Any]:
        return super().run_step(self.languages(x, language_id=self.language_id), *args)


class UNMTTransformer(Transformer):
    """Translates from language 0 to language 1; `with_direction` gives the other three uses.

    The languages share all blocks but the first `private_layers` of the encoder and the last
    `private_layers` of the decoder.
    """

    def __init__(
        self,
        settings: dict[str, Any],
        vocabularies: list[Any],
        factor_tables: Any = None,
        dropout_rate: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(settings, vocabularies, factor_tables, dropout_rate, **kwargs)
        count, dtype = self.settings.private_layers or 0, self.dtype_policy
        stacks = create_blocks(self.settings, dropout_rate, dtype, (count, count), "other_")
        self.private_stacks = stacks
        self.languages = LanguageEmbedding(self.settings.width, name="unmt", dtype=dtype)
        encoder_blocks = [*stacks[0], *self.encoder.blocks[count:]]
        blocks = list(self.decoder.blocks)
        self.encoders = [
            self.encoder,
            TransformerEncoder(encoder_blocks, dropout_rate, dtype=dtype),
        ]
        self.decoders = [
            LanguageDecoder(own_blocks, dropout_rate, self.languages, language_id, dtype=dtype)
            for language_id, own_blocks in enumerate(
                [blocks[: len(blocks) - count] + stacks[1], blocks]
            )
        ]
        self.decoder = self.decoders[1]

    def list_copy_layers(self) -> tuple[list[Any], list[list[Any]]]:
        embeddings, stacks = super().list_copy_layers()
        return [*embeddings, self.languages], [*stacks, *self.private_stacks]

    def with_direction(self, source_language_id: int, target_language_id: int) -> EncoderDecoder:
        encoder, decoder = self.encoders[source_language_id], self.decoders[target_language_id]
        layers = self.source_embedder, encoder, self.target_embedding, decoder, self.output_gain
        return EncoderDecoder(*layers, name=self.name, dtype=self.dtype_policy)
