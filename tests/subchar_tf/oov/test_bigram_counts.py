import numpy as np
import pytest

from subchar_tf import UserError
from subchar_tf.oov import bigram_counts
from subchar_tf.oov.bigram_counts import CODE_POINT_LIMIT, BigramCounts

CORPUS = ["我们说话", "我想喝水", "这个人请客", "那个人请假", "他们在河边", "他想喝汤"] * 20


def test_saved_sum_of_shards_equals_counts_of_corpus(tmp_path):
    shards = map(BigramCounts.from_sentences, (CORPUS[:7], CORPUS[7:]))
    BigramCounts.merge(shards).save(str(tmp_path))
    loaded = BigramCounts.load(str(tmp_path))
    for actual, expected in zip(loaded, BigramCounts.from_sentences(CORPUS), strict=True):
        assert np.array_equal(actual, expected)


def test_merge_keeps_all_characters_and_most_frequent_bigrams(monkeypatch):
    monkeypatch.setattr(bigram_counts, "_MAX_BIGRAMS", 1)
    characters, pairs = BigramCounts.merge([BigramCounts.from_sentences(["山川山川海"])])
    assert "".join(map(chr, characters.keys)) == "\n山川海"
    assert "".join(map(chr, divmod(*pairs.keys, CODE_POINT_LIMIT))) == "山川"


def test_load_reports_corrupt_file(tmp_path):
    (tmp_path / "neighbours.npz").write_bytes(b"PK")
    with pytest.raises(UserError, match=r"neighbours\.npz is damaged"):
        BigramCounts.load(str(tmp_path))
