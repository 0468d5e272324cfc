import pytest

from tfrecords_builder.vocabulary.word_tokenizers import count_words


@pytest.mark.parametrize(
    ("language", "sentence", "expected"),
    [
        ("ja", "私は\0Python を 使います", "私|は|Python|を|使い|ます"),
        ("zh", "我在 A 图书馆看书。", "我|在| A|图书馆|看书|。"),
        ("en", 'Mr. Li said: "don\'t  R&D"', 'Mr.| Li| said|:| "|don|\'t| R|&|D|"'),
    ],
)
def test_count_words_keeps_leading_spaces(language, sentence, expected):
    assert sorted(count_words([sentence], language).elements()) == sorted(expected.split("|"))
