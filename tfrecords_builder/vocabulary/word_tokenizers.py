"""Word tokenizers: jieba (zh), MeCab with IPAdic (ja) and Moses (en).

These cannot run in a SavedModel. They only supply the words that a vocabulary is learned from.
"""

import collections
import functools
import logging
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator

_MAX_WORD_LENGTH = 40
_FIRST_CJK = "\u2e80"


@functools.cache
def _load_tokenizer(language: str) -> Callable[[str], Iterable[str]]:
    # Each is slow to import, and most vocabularies need none.
    if language == "ja":
        import fugashi
        import ipadic

        tagger = fugashi.GenericTagger(f"{ipadic.MECAB_ARGS} -Owakati")
        return lambda sentence: tagger.parse(sentence).split()
    if language == "zh":
        with warnings.catch_warnings(action="ignore"):
            import jieba

        jieba.setLogLevel(logging.ERROR)
        return jieba.Tokenizer().cut
    import sacremoses

    return functools.partial(sacremoses.MosesTokenizer(language).tokenize, escape=False)


def find_word_spans(sentence: str, language: str) -> Iterator[tuple[int, int]]:
    """Yields each word's start and end in `sentence`, skipping spaces and altered tokens."""
    end = 0
    for word in _load_tokenizer(language)(sentence.replace("\0", " ")):
        if word.strip() and (start := sentence.find(word, end)) >= 0:
            end = start + len(word)
            yield start, end


def count_words(sentences: Iterable[str], language: str) -> collections.Counter[str]:
    """Counts words. In scripts with spaces they keep a leading space, so joining is lossless."""
    word_counts: collections.Counter[str] = collections.Counter()
    for sentence in sentences:
        text = unicodedata.normalize("NFC", sentence)
        word_counts.update(
            text[start - (text[start - 1 : start] == " " and text[start] < _FIRST_CJK) : end]
            for start, end in find_word_spans(text, language)
            if end - start <= _MAX_WORD_LENGTH
        )
    return word_counts
