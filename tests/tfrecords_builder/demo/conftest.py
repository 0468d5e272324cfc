import pytest

from tfrecords_builder.demo.lexicon import read_lexicon


@pytest.fixture(scope="session")
def lexicon():
    return read_lexicon()
