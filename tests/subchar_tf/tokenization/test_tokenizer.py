import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subchar_tf.core.backend import tf
from subchar_tf.tokenization.mpe_tags import TAG_NAMES
from subchar_tf.tokenization.vocabulary import EOS, PAD, Kind

EDGE_CASES = [
    "你好，\u3000（①）…",
    "a▁b ▁",
    "<s></s><pad><unk><0x41>",
    "⿰日月",
    "two  spaces",
    " leading and trailing ",
    "{⿰日月}\\ ㇐2 … ␣ \U000f0000\U000f0001 \ue000",
    "𠮷鹰《😀》",
    "土士日曰与马晚晩値值",
    "か\u3099 \u212b \uf900",
    "\0\t\n\x7f \u2047 \ufffd\ufeff\uffff",
    "",
]
# Python's Unicode tables may be older than TensorFlow's, so it cannot normalise newer characters.
CHARACTERS = (
    st.characters(exclude_categories=["Cs", "Cn"])
    | st.characters(min_codepoint=0x4E00, max_codepoint=0x9FFF)
    | st.sampled_from("".join(EDGE_CASES) + "theです")
)
SETTINGS = [
    {"level": "word"},
    {"level": "char"},
    {"level": "char", "merge_scope": "word", "algorithm": "unigram"},
    {"level": "ideo_finest", "merge_scope": "phrase", "algorithm": "unigram"},
    {"level": "stroke", "kana": True},
    {"level": "char", "merges": False},
    *(
        {"level": level, "merges": merges, "idcs": idcs}
        for level in ("ideo", "ideo_finest", "stroke")
        for merges in (True, False)
        for idcs in (True, False)
    ),
]


def encode_and_decode(tokenizer, texts):
    ids = tokenizer.encode(tf.constant(texts, tf.string))
    return [text.decode() for text in tokenizer.decode(tokenizer.pad_batch(ids).ids).numpy()]


@pytest.mark.parametrize("options", SETTINGS, ids=lambda options: repr([*options.values()]))
def test_tokenizer_round_trip_returns_nfc(build_vocabulary, options):
    _, tokenizer = build_vocabulary(**options)

    def assert_round_trip(texts):
        expected = [unicodedata.normalize("NFC", text) for text in texts]
        assert encode_and_decode(tokenizer, texts) == expected

    assert_round_trip(EDGE_CASES)
    rows = st.lists(st.text(CHARACTERS, min_size=5), min_size=8, max_size=8)
    settings(max_examples=12)(given(rows)(assert_round_trip))()


@pytest.mark.parametrize("level", ["ideo", "stroke"])
def test_tokenizer_decomposes_and_restores_every_table_entry(build_vocabulary, level):
    vocabulary, tokenizer = build_vocabulary(level)
    text = "".join(
        char for char in vocabulary.decompositions if unicodedata.is_normalized("NFC", char)
    )
    assert len(text) > 74_000
    ids = tokenizer.encode(tf.constant([text]))
    kinds = {vocabulary.pieces[piece_id].kind for piece_id in set(ids.values.numpy())}
    assert kinds == {Kind.PART, Kind.END}
    assert tokenizer.decode(ids.to_tensor()).numpy()[0].decode() == text


def test_encode_distinguishes_literal_components_from_decompositions(build_vocabulary):
    _, tokenizer = build_vocabulary("ideo", merges=False)
    literal_ids, decomposed_ids = tokenizer.encode(tf.constant(["⿰日月", "明"])).to_list()
    assert len(decomposed_ids) == 3
    assert literal_ids != decomposed_ids


def test_tags_index_the_strokes_of_each_character(build_vocabulary):
    vocabulary, tokenizer = build_vocabulary("stroke", merges=False)
    rows = ["風景です", "一a鬱", "", "土士"]
    assert len(vocabulary.decompositions["鬱"]) > 32  # exceeds the maximum tag depth

    def get_expected_tags(character):
        symbol_count = len(vocabulary.decompositions.get(character, character))
        inner = [f"<{min(depth, 29)}>" for depth in range(1, symbol_count - 1)]
        return ["<b>", *inner, "<e>"] if symbol_count > 1 else ["<w>"]

    tags = tokenizer.compute_tags(tokenizer.encode(tf.constant(rows))).to_list()
    assert [[TAG_NAMES[tag] for tag in row] for row in tags] == [
        [name for character in row for name in get_expected_tags(character)] for row in rows
    ]


def test_pad_batch_appends_eos_and_padding(build_vocabulary):
    _, tokenizer = build_vocabulary("char")
    padded = tokenizer.pad_batch(tf.ragged.constant([[300, 301], []], tf.int32))
    assert padded.ids.numpy().tolist() == [[300, 301, EOS], [EOS, PAD, PAD]]
    assert encode_and_decode(tokenizer, []) == []


def test_decode_drops_incomplete_character(build_vocabulary):
    _, tokenizer = build_vocabulary("stroke", merges=False)
    for text in ("風景", "風😀"):
        ids = tokenizer.encode(tf.constant([text])).to_tensor()
        assert tokenizer.decode(ids[:, :-1]).numpy()[0].decode() == "風"
