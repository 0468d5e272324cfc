import pytest

from subchar_tf.core.errors import UserError
from tfrecords_builder.corpus.cleaning import FilterStats
from tfrecords_builder.corpus.loading import open_corpus, read_corpus, read_monolingual
from tfrecords_builder.flags import resolve_data_config

PAIRS = [(f"写真が{count}枚ある。", f"有{count}张照片。") for count in range(100)]
SWAPPED_PAIRS = [pair[::-1] for pair in PAIRS]
CHINESE_SENTENCE = "我今天下午要去图书馆看书。"


def write_splits(directory, **splits):
    """Writes the pairs of each of `splits` to a TSV file, and returns the ja-zh flags."""
    flags = {"source_lang": "ja", "target_lang": "zh"}
    for split, pairs in splits.items():
        path = directory / f"{split}.tsv"
        path.write_text("".join(f"{ja}\t{zh}\n" for ja, zh in pairs), encoding="utf-8")
        flags[f"{split}_file"] = [str(path)] if split == "train" else str(path)
    return flags


def read_sorted_pairs(flags, stats=None):
    entries = read_corpus(resolve_data_config(flags), stats or FilterStats())
    return sorted(pair for pair, _ in entries)


def test_read_corpus_reports_counts_and_examples(tmp_path):
    flags = write_splits(tmp_path, train=[*PAIRS, *SWAPPED_PAIRS[:5], ("猫", "")])
    assert read_sorted_pairs(flags, stats := FilterStats()) == sorted(PAIRS)
    assert stats.to_dict() == {
        "swapped": {"pairs": 5, "examples": [list(pair) for pair in SWAPPED_PAIRS[:3]]},
        "empty": {"pairs": 1, "examples": [["猫", ""]]},
    }


def test_read_corpus_drops_duplicates_and_keeps_alternative_translations(tmp_path):
    alternative, nfd_pair = (PAIRS[0][0], "没有照片。"), ("写真か\u30991枚ある。", PAIRS[1][1])
    flags = write_splits(tmp_path, train=[*PAIRS * 3, alternative, nfd_pair])
    assert read_sorted_pairs(flags, stats := FilterStats()) == sorted([*PAIRS, alternative])
    assert stats.counts == {"duplicate": 201}


def test_read_corpus_selects_script_of_language_flag_and_counts_header(tmp_path):
    flags = write_splits(tmp_path, train=[("ja", "zh-CN\tzh-TW"), ("図", "图\t圖")])
    stats = FilterStats()
    assert read_sorted_pairs(flags | {"target_lang": "zh-TW"}, stats) == [("図", "圖")]
    assert stats.counts == {"header": 1}


def test_read_corpus_drops_overlap_with_dev_and_test(tmp_path):
    dev_pairs, test_pairs = [(PAIRS[0][0], "没有。")], [("ない。", PAIRS[1][1])]
    flags = write_splits(tmp_path, train=PAIRS, dev=dev_pairs, test=test_pairs)
    assert read_sorted_pairs(flags, stats := FilterStats()) == sorted(PAIRS[2:])
    assert stats.counts == {"overlap": 2}


@pytest.mark.parametrize(
    ("rule", "pair"),
    [
        ("garbled", ("はい\x1b[0m", "是")),
        ("copy", ("Try again.", "Try again.")),
        ("missing_value", ("はい", "#N/A")),
        ("number_mismatch", ("200円です。", "是350日元。")),
        ("wrong_script", SWAPPED_PAIRS[0]),
        ("length_ratio", ("はい", CHINESE_SENTENCE * 3)),
        ("duplicate", PAIRS[0]),
        ("overlap", ("猫です。", "是猫。")),
    ],
)
def test_read_corpus_skips_disabled_rule(tmp_path, rule, pair):
    flags = write_splits(tmp_path, train=[*PAIRS, pair], dev=[("猫です。", "是猫。")])
    assert read_sorted_pairs(flags) == sorted(PAIRS)
    assert read_sorted_pairs(flags | {"keep": (rule,)}) == sorted([*PAIRS, pair])


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_read_corpus_rejects_swapped_sides(tmp_path, split):
    with pytest.raises(UserError, match=rf"{split}.tsv: .* drop 100 of 100 .*\n.*look swapped"):
        read_sorted_pairs(write_splits(tmp_path, **{"train": PAIRS, split: SWAPPED_PAIRS}))


def test_read_corpus_applies_max_dropped_per_corpus(tmp_path):
    noisy_pairs = [*PAIRS[:2], *[("はい", CHINESE_SENTENCE * 3)] * 3]
    flags = write_splits(tmp_path, train=PAIRS, noisy=noisy_pairs)
    flags["train_file"].append(flags.pop("noisy_file"))
    with pytest.raises(UserError, match=r"noisy.tsv: .* drop 3 of 5 .*'はい'.*\n.*--max_ratio"):
        read_sorted_pairs(flags)
    assert read_sorted_pairs(flags | {"max_dropped": 1}) == sorted(PAIRS)


def test_hold_out_pairs_excludes_dev_sentences_from_training(tmp_path):
    pairs = PAIRS + [(source, "这里" + target) for source, target in PAIRS]
    config = resolve_data_config(write_splits(tmp_path, train=pairs))
    with open_corpus(config, FilterStats()) as corpus:
        corpus.hold_out_pairs()
        train_sources = {source for (source, _), _ in corpus.read_entries(FilterStats())}
    assert len(corpus.dev_texts[0]) == 10
    assert train_sources == set(dict(PAIRS)) - set(corpus.dev_texts[0])


def test_read_monolingual_cleans_sentences(tmp_path):
    sentences, stats = [source for source, _ in PAIRS], FilterStats()
    (tmp_path / "1.ja").write_text("\n".join([*sentences[:60], "", CHINESE_SENTENCE]), "utf-16")
    (tmp_path / "2.ja").write_text("\n".join(sentences[50:]), "utf-16")
    flags = {"mono_source": [f"{tmp_path}/*.ja"], "mono_target": [f"{tmp_path}/*.ja"]}
    config = resolve_data_config(flags | {"target_lang": "en", "encoding": ["utf-16"]})
    assert sorted(read_monolingual(config, 0, stats)) == sorted(sentences)
    assert stats.counts == {"duplicate": 10, "wrong_script": 1}
    with pytest.raises(UserError, match="wrong_script"):
        list(read_monolingual(config, 1, stats))
