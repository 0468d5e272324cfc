import re

import pytest

from subchar_tf import UserError
from subchar_tf.core.backend import tf
from subchar_tf.tokenization.tokenizer import Tokenizer
from subchar_tf.tokenization.vocabulary import Kind
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies
from tfrecords_builder.vocabulary.word_tokenizers import count_words

PAIRS = [
    *[("私は図書館で本を読みます。", "我在图书馆看书。")] * 3,
    ("彼は学生です。", "他是学生。"),
]


@pytest.fixture(scope="module")
def train_on_corpus(corpus):
    def train_on_languages(source="ja", target="zh", **settings):
        sample = list(
            zip(corpus.read_lines(f"train.{source}"), corpus.read_lines(f"train.{target}"))
        )
        return train_vocabularies(sample, VocabularySettings(**settings), (source, target))

    return train_on_languages


def segment_text(vocabulary, text):
    """Returns the pieces of `text`."""
    ids = Tokenizer(vocabulary).encode(tf.constant([text])).values.numpy()
    return [vocabulary.pieces[piece_id] for piece_id in ids]


def format_pieces(vocabulary, text):
    return "|".join(piece.text for piece in segment_text(vocabulary, text))


@pytest.mark.parametrize("level", ["char", "ideo_finest"])
def test_train_vocabularies_reports_min_vocab_size(train_on_corpus, level):
    with pytest.raises(UserError, match="--vocab_size=300 is too small") as error:
        train_on_corpus(level=level, vocab_size=300)
    min_size = int(re.findall(r"require (\d+) pieces", str(error.value))[0])
    assert len(train_on_corpus(level=level, vocab_size=min_size).target) == min_size
    with pytest.raises(UserError, match="too small"):
        train_on_corpus(level=level, vocab_size=min_size - 1)


def test_char_level_yields_characters_and_latin_subwords(train_on_corpus):
    vocabulary = train_on_corpus("ja", "en", level="char").target
    assert [piece.text for piece in segment_text(vocabulary, "ですと the")] == [*"ですと", " the"]
    assert train_on_corpus("ja", "en", level="char").target.hash == vocabulary.hash


def train_on_pairs(**settings):
    return train_vocabularies(PAIRS, VocabularySettings(**settings))


def test_word_level_splits_rare_words_into_characters():
    full_vocabulary = train_on_pairs(level="word").source
    assert format_pieces(full_vocabulary, "彼は図書館です") == "彼|は|図書館|です"
    reduced_vocabulary = train_on_pairs(level="word", vocab_size=len(full_vocabulary) - 2).source
    assert format_pieces(reduced_vocabulary, "学生は図書館です") == "学|生|は|図書館|で|す"


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_merge_scope_bounds_pieces(train_on_corpus, corpus, algorithm):
    counts = [count_words(corpus.read_lines(f"train.{code}"), code) for code in ("ja", "zh")]
    words = "\n".join([*counts[0], *counts[1]])

    def list_merged_pieces(scope):
        pieces = train_on_corpus(level="char", merge_scope=scope, algorithm=algorithm).source.pieces
        return [text for kind, text in pieces if kind == Kind.TEXT and len(text) > 1]

    assert len(word_pieces := list_merged_pieces("word")) > 200
    assert all(text in words for text in word_pieces)
    assert sum(text not in words for text in list_merged_pieces("phrase")) > 50


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_merges_make_frequent_character_one_piece(algorithm):
    target = train_on_pairs(level="ideo_finest", algorithm=algorithm).target
    assert [piece.kind for piece in segment_text(target, "图书馆看")] == [Kind.END] * 4


def test_merge_scope_word_keeps_merges_inside_characters():
    target = train_on_pairs(level="ideo_finest", merge_scope="word").target
    assert format_pieces(target, "图书馆") == "图书馆"
    assert [piece.kind for piece in segment_text(target, "馆图")] == [Kind.END] * 2


def test_separate_vocabularies_cover_one_language_each():
    source, target = vocabularies = train_on_pairs(level="char", joint_vocab=False)
    assert not vocabularies.is_joint
    assert {piece.kind for piece in segment_text(source, "図")} == {Kind.TEXT}
    assert {piece.kind for piece in segment_text(target, "図")} == {Kind.BYTE}


def test_joint_vocabulary_segments_each_side_at_its_level():
    source, target = vocabularies = train_on_pairs(
        level="word", target_level="stroke", merges=False
    )
    assert vocabularies.is_joint
    assert format_pieces(source, "学生") == "学生"
    assert format_pieces(target, "学生") == "|".join(
        target.decompositions["学"] + target.decompositions["生"]
    )


@pytest.mark.parametrize("level", ["word", "ideo_finest"])
def test_char_map_affects_source_only(level):
    source, target = vocabularies = train_on_pairs(level=level, char_map=True)
    assert vocabularies.is_joint
    assert (
        segment_text(source, "図書館  は風 ")
        == segment_text(target, "图书馆  は风 ")
        != segment_text(target, "図書館  は風 ")
    )
    assert (len(segment_text(source, "図書館")) == 1) == (level == "word")


def test_char_map_converts_chinese_to_japanese_forms():
    pairs = [pair[::-1] for pair in PAIRS]
    settings = VocabularySettings(level="char", char_map=True)
    assert (
        format_pieces(train_vocabularies(pairs, settings, ("zh", "ja")).source, "图书馆")
        == "図|書|館"
    )
