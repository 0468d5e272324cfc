from subchar_tf.formats.plain_text import read_sentences
from tfrecords_builder.corpus.lexicon_induction import induce_lexicons


def test_induce_lexicons_matches_words_without_shared_characters(shared_directory):
    texts = [
        list(read_sentences(f"{shared_directory}/corpora/ja-zh/train.{language}.gz"))[offset::4]
        for offset, language in enumerate(("ja", "zh"))
    ]
    forward, backward = induce_lexicons(texts, ("ja", "zh"))
    for japanese, chinese in (("オブジェクト", "对象"), ("ファイル", "文件"), ("私", "我")):
        assert (forward.words[japanese], backward.words[chinese]) == (chinese, japanese)
    assert forward.translate_sentence("新しいファイルfoo bar").endswith("文件foo bar")
