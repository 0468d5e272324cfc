from subchar_tf.tokenization.vocabulary import EOS, Kind
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies
from trainer.evaluation.composition import compute_composable_fraction


def test_compute_composable_fraction_counts_unfinished_characters():
    pairs = [("の休", "我休")] * 20
    vocabulary = train_vocabularies(pairs, VocabularySettings(), ("ja", "zh")).target
    part = [piece.kind for piece in vocabulary.pieces].index(Kind.PART)
    han, kana = vocabulary.labels.index("我"), vocabulary.labels.index("の")
    assert compute_composable_fraction([[han, kana, EOS]], vocabulary) == 1
    assert compute_composable_fraction([[han, part, kana, EOS], [part]], vocabulary) == 0.5
