import pytest

from subchar_tf.tokenization.ngrams import build_ngram_bags
from tests.micro_models import encode_texts
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


@pytest.mark.parametrize("level", ["char", "ideo_finest"])
def test_build_ngram_bags_shares_ngrams_of_shared_components(level):
    pairs = [("明日は晴れ、海と河", "我们明天去海边, OK")] * 20
    vocabulary = train_vocabularies(pairs, VocabularySettings(level=level)).source
    bags, characters = build_ngram_bags(vocabulary, 2), "海河明晴は"
    piece_ids = encode_texts(vocabulary, *characters).ids[:, 0].numpy()
    ngrams = {c: set(bags.ngram_ids[bags.piece_ids == x]) for c, x in zip(characters, piece_ids)}
    assert len(ngrams["海"] & ngrams["河"]) > len(ngrams["海"] & ngrams["明"])
    assert ngrams["明"] & ngrams["晴"] - ngrams["海"]
    assert not ngrams["は"]
