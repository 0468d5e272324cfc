import pytest

from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


@pytest.fixture(scope="session", params=["char", "ideo_finest"])
def vocabulary(request):
    pairs = [("明日は晴れ、海と河", "我们明天去海边, OK")] * 20
    return train_vocabularies(pairs, VocabularySettings(level=request.param)).source
