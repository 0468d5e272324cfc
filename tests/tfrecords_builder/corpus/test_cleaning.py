import pytest

from subchar_tf.formats.plain_text import read_aligned
from tfrecords_builder.corpus.cleaning import FilterStats, clean_pairs
from tfrecords_builder.settings import CorpusSettings

CHINESE_SENTENCE = "我今天下午要去图书馆看书。"
NULL_MARKERS = ("#N/A", "#REF!", "NULL", "nan", "None", "\\N", "0", "?????")
MOJIBAKE = [
    *("今天是晴天。".encode().decode(codec, "ignore") for codec in ("gbk", "cp932", "cp1252")),
    "今天是晴天。".encode("gbk").decode("latin-1"),
]


@pytest.mark.parametrize(
    ("languages", "source", "target", "reason"),
    [
        ("zh en", CHINESE_SENTENCE, "I am going to the library to read this afternoon.", None),
        ("zh en", "好", "word " * 60, "length_ratio"),
        ("en zh", "OK", CHINESE_SENTENCE * 3, "length_ratio"),
        ("zh en", "画蛇添足", "to ruin the effect by adding something superfluous", None),
        ("zh en", "“猫”是什么意思？", "The character 猫 means cat.", None),
        ("zh en", "咖啡馆", "Café", None),
        ("zh en", "直径8微米", "Φ 8 µm", None),
        ("zh en", "你好", "Hello\0", "garbled"),
        ("zh en", "你\ufffd", "Hello", "garbled"),
        ("zh en", "甲\u2028乙\u0085丙\v丁", "A\fB\tC", None),
        ("zh en", "你好", "Привет", "wrong_script"),
        ("zh en", "我喜欢Python。", "我很喜欢Python。", "wrong_script"),
        ("zh en", "Please save the file.", "Please save this file.", "wrong_script"),
        ("zh en", "Hello", "你好", "swapped"),
        ("zh en", "", "Hello", "empty"),
        pytest.param("zh en", "好" * 10_001, "good " * 1000, "too_long", id="too_long"),
        ("ja zh", "東京大学大学院情報理工学系研究科", "东京大学研究生院信息理工学系", None),
        ("ja zh", "彼女の名前はさくらです。", "她叫さくら。", None),
        ("ja zh", "ﾃﾚﾋﾞ", "電視", None),
        ("ja zh", "OK", "好", None),
        ("ja zh", "学生", "学生", None),
        ("ja zh", "Windows 10", "Windows 10", None),
        ("ja zh", "OK", "OK", None),
        ("ja zh", "……", "……", None),
        ("ja zh", "深圳", "深圳", None),
        ("ja zh", "https://example.org/user/guide", "https://example.org/user/guide", None),
        ("ja zh", "アドビ・フォトショップ", "Adobe Photoshop", None),
        ("ja zh", "「もののけ姫」を見た", "看了「もののけ姫」", None),
        ("ja en", "ありがとうの意味", 'What "ありがとうございます" means', None),
        ("ja zh", "新しい文書を開いてください。", "Open New Document", "wrong_script"),
        ("ja zh", "打开文件", "打开文件", "wrong_script"),
        ("ja zh", "Try again.", "Try again.", "copy"),
        ("ja zh", CHINESE_SENTENCE, CHINESE_SENTENCE, "copy"),
        *(("ja zh", "お元気ですか。", text, "missing_value") for text in NULL_MARKERS),
        ("ja en", "nan", "Good morning", "missing_value"),
        ("ja en", "該当なし", "N/A", None),
        ("zh en", "无", "None", None),
        *(("ja zh", "今日は晴れです。", text, "garbled") for text in MOJIBAKE),
        ("ja en", "雨です。", "It’s raining.".encode().decode("cp1252"), "garbled"),
        ("ja zh", "サイズ不足", "缺少大小", None),
        ("ja zh", "薔薇と檸檬", "蔷薇和柠檬", None),
        ("ja en", "カフェ「ニョキ」", "“Ñoquis café”…", None),
        ("ja zh", "家賃は８００円です。", "房租是650日元。", "number_mismatch"),
        ("ja zh", "2024年に3万人来た。", "2024年来了5万人。", "number_mismatch"),
        ("ja zh", "家賃は１，２００円です。", "房租是1200日元。", None),
        ("ja en", "3億5000万円です。", "It is 350 million yen.", None),
        ("ja zh", "平成30年です。", "是2018年。", None),
        ("ja zh", "3割引きです。", "打7折。", None),
        ("ja en", "15時に会おう。", "Meet me at 3.", None),
        ("ja en", "4月に二回会った。", "We met 2 times in April.", None),
        ("ja zh", "これは本です。", "これは本です。", "copy"),
        ("ja zh", "これは本です。", "それは本です。", "wrong_script"),
        ("ja zh", "这是书。", "これは本です。", "swapped"),
        ("ja en", CHINESE_SENTENCE, "I am going to the library.", "wrong_script"),
    ],
)
def test_clean_pairs_reports_drop_reason(languages, source, target, reason):
    stats = FilterStats()
    kept = list(clean_pairs([(source, target)], CorpusSettings(*languages.split()), stats))
    assert (kept, stats.counts) == (([], {reason: 1}) if reason else ([(source, target)], {}))


@pytest.mark.parametrize("direction", ["ja-zh", "ja-en", "zh-en"])
def test_clean_pairs_keeps_real_corpus_unless_swapped(shared_directory, direction):
    languages = direction.split("-")
    pairs = list(
        read_aligned(
            *(f"{shared_directory}/corpora/{direction}/dev.{code}.gz" for code in languages)
        )
    )
    assert list(clean_pairs(pairs, CorpusSettings(*languages), FilterStats())) == pairs
    assert len(list(clean_pairs(pairs, CorpusSettings(*languages[::-1]), FilterStats()))) < 10
