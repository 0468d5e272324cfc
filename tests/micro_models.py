"""Untrained models of minimal size, and their inputs."""

from subchar_tf.core.backend import keras, tf
from subchar_tf.models.base import build_model
from subchar_tf.models.settings import ModelSettings
from subchar_tf.tokenization.tokenizer import Tokenizer

MICRO_MODEL_FLAGS = ("--width=32", "--encoder_layers=1", "--decoder_layers=1", "--batch_tokens=512")

_tokenizers = {}


def build_micro_model(name, vocabularies, dtype="float32", dropout_rate=0.0, **settings):
    """Returns the same weights for the same `name`, `vocabularies` and `settings`."""
    keras.utils.set_random_seed(0)
    settings = {"width": 16, "encoder_layers": 1, "decoder_layers": 1} | settings
    resolved = ModelSettings(name, **settings).resolve("tiny")
    return build_model(resolved, vocabularies, dtype, dropout_rate)


def get_tokenizer(vocabulary):
    if vocabulary.hash not in _tokenizers:
        _tokenizers[vocabulary.hash] = Tokenizer(vocabulary)
    return _tokenizers[vocabulary.hash]


def encode_texts(vocabulary, *texts):
    """Returns the padded `Pieces` of `texts`."""
    tokenizer = get_tokenizer(vocabulary)
    return tokenizer.pad_batch(tokenizer.encode(tf.constant(texts)))
