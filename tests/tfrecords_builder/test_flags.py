import pytest

from subchar_tf.core.errors import UserError
from tfrecords_builder.flags import inherit_vocabulary_flags, resolve_data_config
from tfrecords_builder.vocabulary.settings import VocabularySettings


@pytest.mark.parametrize(
    "flags",
    [
        {"train_source": ["en/a.ja-zh.zh_CN.gz"], "train_target": ["ja.txt"]},
        {"train_file": ["news_zh-ja.tsv"]},
        {"train_file": ["news.ja-zh.tmx"], "source_lang": "ZH"},
        {"train_file": ["a.csv"], "columns": ("zh-Hant", "ja")},
        {"train_file": ["a.csv"], "source_lang": "zh_CN", "target_lang": "JA"},
        {"source_lang": "Chinese", "target_lang": "ja-JP"},
    ],
)
def test_resolve_data_config_infers_languages(flags):
    assert resolve_data_config(flags).corpus.languages == ("zh", "ja")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"train_file": ["a.tsv"]}, "Cannot infer a language"),
        ({"train_file": ["a.ja-ko.tsv"]}, "Cannot infer a language"),
        ({"train_file": ["a.tsv"], "columns": ["ja"]}, "two names"),
        ({"source_lang": "ja", "target_lang": "JP"}, "the same"),
        ({"train_source": ["a.tsv"]}, "use --train_file"),
        ({"dev_file": "a.tsv"}, "need a corpus"),
        ({"keep": ["empty"]}, "--keep=empty"),
        ({"char_map": True, "train_file": ["a.ja-en.tsv"]}, "between ja and zh only"),
    ],
)
def test_resolve_data_config_rejects_invalid_flags(flags, message):
    with pytest.raises(UserError, match=message):
        resolve_data_config(flags)


def test_inherit_vocabulary_flags_merges_and_rejects_conflicts():
    saved_flags = VocabularySettings("stroke", kana=True, target_level="word").to_portable_dict()
    flags = inherit_vocabulary_flags(saved_flags, {"level": "stroke", "vocab_size": 32_000}, "job")
    assert (flags["kana"], flags["target_level"]) == (True, "word")
    with pytest.raises(UserError, match="conflicts with --algorithm=bpe in job"):
        inherit_vocabulary_flags(saved_flags, {"algorithm": "unigram"}, "job")
