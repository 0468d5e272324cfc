import pytest

from tfrecords_builder.analysis.encoding import JointEncoder
from tfrecords_builder.analysis.statistics import compute_statistics, compute_word_agreement
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies


@pytest.mark.parametrize("joint_vocab", [True, False])
def test_compute_statistics_matches_thesis_example(joint_vocab):
    settings = VocabularySettings(level="char", merges=False, joint_vocab=joint_vocab)
    metrics = compute_statistics([("abcda", "xb"), ("c", "yyyyz")], settings, ("ja", "zh")).metrics
    assert metrics["ja"] | {"vocabulary_size": 0} == {
        "vocabulary_size": 0,
        "pieces_used": 4,
        "characters_per_piece": 1,
        "mean_length": 3,
        "max_length": 5,
        "repeated_in_sentence": 2 / 6,
    }
    assert metrics["repeated_in_pair"] == 8 / 13
    assert metrics["sharing_rate"] == 2 / 13


def test_compute_word_agreement_scores_words_and_boundaries():
    settings = VocabularySettings(level="word")
    encoder = JointEncoder(train_vocabularies([("图书馆", "the cat sat")], settings, ("zh", "en")))
    scores = compute_word_agreement(encoder, 1, ["the cat  sat"], "en")
    assert scores == {"word_f1": 1, "boundary_f1": 1}
    # 图书馆|看|书 against 图书馆|看书, where 看 is three byte pieces.
    scores = compute_word_agreement(encoder, 0, ["图书馆看书"], "zh")
    assert scores == {"word_f1": 2 / 5, "boundary_f1": 2 / 3}
