"""OpenNMT-tf models with the `small` dimensions. OpenNMT-tf loads this file and calls `model`."""

import os

import opennmt
import tensorflow_addons as tfa

HIDDEN_SIZE, FFN_SIZE = 256, 1024


def model() -> opennmt.models.Model:
    options = {
        "source_inputter": opennmt.inputters.WordEmbedder(HIDDEN_SIZE),
        "target_inputter": opennmt.inputters.WordEmbedder(HIDDEN_SIZE),
        "share_embeddings": opennmt.models.EmbeddingsSharingLevel.ALL,
    }
    if os.environ["BENCHMARK_MODEL"] != "gnmt":
        return opennmt.models.Transformer(
            num_layers=3, num_units=HIDDEN_SIZE, num_heads=4, ffn_inner_dim=FFN_SIZE, **options
        )
    # OpenNMT-tf's fastest LSTM encoder, and its default attention, which is cheaper than additive.
    layers = [
        opennmt.encoders.LSTMEncoder(1, HIDDEN_SIZE // 2, bidirectional=True, dropout=0.1),
        opennmt.encoders.LSTMEncoder(1, HIDDEN_SIZE, dropout=0.1),
    ]
    decoder = opennmt.decoders.AttentionalRNNDecoder(
        2, HIDDEN_SIZE, attention_mechanism_class=tfa.seq2seq.LuongAttention, dropout=0.1
    )
    return opennmt.models.SequenceToSequence(
        encoder=opennmt.encoders.SequentialEncoder(layers), decoder=decoder, **options
    )
