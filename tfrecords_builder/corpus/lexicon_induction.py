"""A word-by-word translator, induced from two unrelated monolingual texts.

Words with the same form in both languages are the initial anchors. Two words are treated as
translations if they co-occur with the same anchors; such pairs anchor the next iteration.
"""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from subchar_tf.core.languages import HAN, HAN_SUPPLEMENTARY, uses_spaces
from subchar_tf.oov.variants import build_character_map
from tfrecords_builder.vocabulary.word_tokenizers import find_word_spans

_MAX_WORDS = 5000
_WINDOW_SIZE = 8
_ITERATION_COUNT = 4
_NEIGHBOR_COUNT = 10
_FORM_WEIGHT, _FREQUENCY_WEIGHT = 0.15, 0.03
_SAME_FORM_SCORE = 1.3  # words with the same Han characters in another order score 1
_MAX_LOG_RATIO = 2.0  # between an initial anchor's frequencies in the two languages
_MAX_CHARACTER_RATIO = 50  # a character this many times rarer in the target language is dropped


@dataclasses.dataclass(frozen=True)
class Lexicon:
    source_lang: str
    target_lang: str
    words: Mapping[str, str]
    character_map: Mapping[int, str]  # for words without an entry: target forms, or "" to drop

    def translate_sentence(self, sentence: str) -> str:
        text, previous_end = "", 0
        for start, end in find_word_spans(sentence, self.source_lang):
            word = sentence[start:end]
            word = self.words.get(word) or word.translate(self.character_map)
            keeps_space = start > previous_end and (text[-1:] + word[:1]).isascii()
            needs_space = text and word and (keeps_space or uses_spaces(self.target_lang))
            text += f" {word}" if needs_space else word
            previous_end = end
        return text


class _TextStats:
    """Statistics of `sentences`, which are in the first of `languages`."""

    def __init__(self, sentences: Sequence[str], languages: tuple[str, str]) -> None:
        self.language = language = languages[0]
        self.character_map = {} if "en" in languages else dict(build_character_map(*languages))
        self.character_counts = collections.Counter("".join(sentences))
        rows = [
            [line[slice(*span)] for span in find_word_spans(line, language)] for line in sentences
        ]
        counts = collections.Counter(word for row in rows for word in row).most_common(_MAX_WORDS)
        self.words = [word for word, _ in counts]
        frequencies = [count / len(sentences) for _, count in counts]
        self.log_frequencies = np.log(frequencies, dtype=np.float32)
        ids = {word: index for index, word in enumerate(self.words)}
        padding = [""] * _WINDOW_SIZE
        word_ids = np.array([ids.get(word, -1) for row in rows for word in row + padding])
        self.contexts = _compute_associations(word_ids, len(counts))


def _compute_associations(word_ids: np.ndarray, vocab_size: int) -> np.ndarray:
    """Returns [word, neighbor]: log(1 + observed / expected co-occurrences) in `word_ids`."""
    counts = np.zeros([vocab_size, vocab_size], np.float32)
    for distance in range(1, _WINDOW_SIZE + 1):
        pairs = np.stack([word_ids[:-distance], word_ids[distance:]])
        np.add.at(counts, tuple(pairs[:, (pairs >= 0).all(0)]), np.float32(1 / distance))
    counts += counts.T
    np.fill_diagonal(counts, 0)
    totals = counts.sum(1) + 1e-9
    return np.log1p(counts / np.outer(totals, totals**0.75 / np.sum(totals**0.75)))


def _compute_form_scores(sources: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    """Returns [sources, targets]: the cosine of the words' Han characters, or more if identical."""

    def embed_words(words: Sequence[str]) -> sparse.csr_array:
        matrix = sparse.dok_array((len(words), HAN_SUPPLEMENTARY.stop), dtype=np.float32)
        for index, word in enumerate(words):
            for character in (characters := set(HAN.findall(word))):
                matrix[index, ord(character)] = len(characters) ** -0.5
        return matrix.tocsr()

    is_identical = np.array(sources, object)[:, None] == np.array(targets, object)
    cosines = (embed_words(sources) @ embed_words(targets).T).toarray()
    return np.where(is_identical, np.float32(_SAME_FORM_SCORE), cosines)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _compute_csls(texts: Sequence[_TextStats], anchors: Sequence[np.ndarray]) -> np.ndarray:
    """Returns context cosines minus each word's nearest-neighbor mean (Conneau et al. 2018)."""
    sides = (normalize_rows(text.contexts[:, columns]) for text, columns in zip(texts, anchors))
    source, target = (normalize_rows(vectors - vectors.mean(0)) for vectors in sides)
    cosines = source @ target.T
    k = min(_NEIGHBOR_COUNT, *cosines.shape)
    means = [np.partition(matrix, -k, 1)[:, -k:].mean(1) for matrix in (cosines, cosines.T)]
    return cosines - means[0][:, None] / 2 - means[1] / 2


def _find_best_matches(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns each row's best column in `scores`, and whether the match is mutual."""
    best_columns = scores.argmax(1)
    return best_columns, scores.argmax(0)[best_columns] == np.arange(len(best_columns))


def _build_lexicon(source: _TextStats, target: _TextStats, scores: np.ndarray) -> Lexicon:
    best_columns, is_mutual = _find_best_matches(scores)
    confident_rows = np.flatnonzero(is_mutual | (scores.max(1) > 0))
    scale = _MAX_CHARACTER_RATIO * source.character_counts.total() / target.character_counts.total()
    forms = {}
    for character, count in source.character_counts.items():
        form = source.character_map.get(character, character)
        forms[ord(character)] = form if target.character_counts[form] * scale >= count else ""
    words = {source.words[row]: target.words[best_columns[row]] for row in confident_rows}
    return Lexicon(source.language, target.language, words, forms)


def induce_lexicons(
    texts: Sequence[Sequence[str]], languages: tuple[str, str]
) -> tuple[Lexicon, Lexicon]:
    """Returns the forward and the backward lexicon for `texts`, the sentences of each language."""
    source, target = _TextStats(texts[0], languages), _TextStats(texts[1], languages[::-1])
    forms = str.maketrans(source.character_map)
    form_scores = _compute_form_scores([w.translate(forms) for w in source.words], target.words)
    log_ratios = abs(source.log_frequencies[:, None] - target.log_frequencies)
    anchors = np.nonzero((form_scores >= _SAME_FORM_SCORE) & (log_ratios < _MAX_LOG_RATIO))
    prior = _FORM_WEIGHT * form_scores - _FREQUENCY_WEIGHT * log_ratios
    for _ in range(_ITERATION_COUNT):
        scores = prior + _compute_csls((source, target), anchors)
        best_columns, is_mutual = _find_best_matches(scores)
        anchors = np.flatnonzero(is_mutual), best_columns[is_mutual]
    return _build_lexicon(source, target, scores), _build_lexicon(target, source, scores.T)
