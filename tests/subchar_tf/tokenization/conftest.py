import functools

import pytest

from subchar_tf.tokenization.tokenizer import Tokenizer
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


@pytest.fixture(scope="session")
def build_vocabulary(corpus):
    """`build_vocabulary(level, **settings)` returns a trilingual vocabulary and its tokenizer."""
    japanese, chinese, english = (
        corpus.read_lines(f"train.{language}") for language in ("ja", "zh", "en")
    )
    pairs = list(zip(japanese + english[:300], chinese + english[300:]))

    @functools.cache
    def build_cached(settings):
        vocabulary = train_vocabularies(pairs, settings).target
        return vocabulary, Tokenizer(vocabulary)

    return lambda level, **settings: build_cached(VocabularySettings(level=level, **settings))
