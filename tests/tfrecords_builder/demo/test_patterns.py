import pytest

from tfrecords_builder.demo import LANGUAGES
from tfrecords_builder.demo.patterns import read_patterns


@pytest.fixture(scope="module")
def patterns(lexicon):
    return read_patterns(lexicon)


def test_read_patterns_has_enough_words_and_patterns(lexicon, patterns):
    for language in LANGUAGES:
        assert len({word.forms[language][""] for word in lexicon}) >= 600
    assert len(patterns) >= 50
    assert all(words for pattern in patterns for words in pattern.slots.values())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            {"who": "my father", "x": "horse", "n": "two"},
            "父は馬を二頭飼っています。 我爸爸养了两匹马。 My father keeps two horses.",
        ),
        (
            {"who": "we", "x": "dictionary", "n": "three"},
            "私たちは辞書を三冊買いました。 我们买了三本词典。 We bought three dictionaries.",
        ),
        (
            {"x": "shoes", "a": "small"},
            "この靴は小さすぎます。 这双鞋子太小了。 These shoes are too small.",
        ),
        (
            {"who": "I", "v": "eat", "x": "apple"},
            "私はりんごを食べています。 我正在吃苹果。 I am eating an apple.",
        ),
        (
            {"who": "she", "v": "listen to", "x": "jazz"},
            "彼女はめったにジャズを聴きません。 她很少听爵士乐。 She rarely listens to jazz.",
        ),
    ],
)
def test_render_triple_applies_counters_and_agreement(lexicon, patterns, words, expected):
    by_english = {word.forms["en"][""]: word for word in lexicon}
    slot_words = {slot: by_english[name] for slot, name in words.items()}
    sentences = [
        " ".join(pattern.render_triple(slot_words).values())
        for pattern in patterns
        if pattern.slots.keys() == slot_words.keys()
        and all(word in pattern.slots[slot] for slot, word in slot_words.items())
    ]
    assert expected in sentences
