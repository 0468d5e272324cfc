import pytest

from subchar_tf.core.backend import tf
from subchar_tf.inference.sentence_splitter import SentenceSplitter, split_sentences
from subchar_tf.tokenization.tokenizer import Tokenizer
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


@pytest.fixture(scope="module")
def vocabulary(corpus):
    pairs = list(zip(corpus.read_lines("train.ja"), corpus.read_lines("train.zh")))
    return train_vocabularies(pairs, VocabularySettings()).source


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer(vocabulary)


@pytest.mark.parametrize(
    "delimited",
    [
        "今日は晴れ。|明日は？！|雨です",
        "彼は「行こう。」と言った。|「はい。」|彼女は笑った。",
        "他说：“好。”|我们走了。|圆周率是3.14。",
        "好!|走吧?|好",
        "結果を示す．|値は３．５である．",
        'Dr. Li paid $3.50 for it.| He said "Go!"| Then J. R. Smith left, e.g. by bus.',
        "1. Open os.path.| Is it there?| Yes",
    ],
)
def test_split_sentences_finds_boundaries(delimited):
    [sentences] = split_sentences(tf.constant([delimited.replace("|", "")])).to_list()
    expected = [sentence.strip() for sentence in delimited.split("|")]
    assert [sentence.decode() for sentence in sentences] == expected


@pytest.mark.parametrize(
    "text", ["あの山の上には、" * 40, "𠮷鬱😀" * 60], ids=["clauses", "characters"]
)
def test_sentence_splitter_splits_long_sentences_at_boundaries(vocabulary, tokenizer, text):
    ids = SentenceSplitter(tokenizer, vocabulary, max_length=64)(tf.constant([text])).ids
    segments = [segment.decode() for segment in tokenizer.decode(ids.to_tensor()).numpy()]
    assert "".join(segments) == text
    assert max(ids.row_lengths()) <= 64
    assert "、" not in text or all(segment.endswith("、") for segment in segments)
