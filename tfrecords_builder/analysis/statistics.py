"""Computes a corpus's statistics at one granularity (the thesis's Tables 3.1, 4.1 and 6.1)."""

import itertools
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from subchar_tf.formats.plain_text import Pair
from subchar_tf.tokenization.vocabulary import Kind, Piece
from tfrecords_builder.analysis.encoding import JointEncoder
from tfrecords_builder.analysis.sharing import compute_sharing_rate, count_repeated_tokens
from tfrecords_builder.vocabulary.settings import VocabularySettings
from tfrecords_builder.vocabulary.training import train_vocabularies
from tfrecords_builder.vocabulary.word_tokenizers import find_word_spans

_MAX_HELD_OUT_PAIRS = 1000


class CorpusStatistics(NamedTuple):
    settings: VocabularySettings
    metrics: dict[str, Any]  # an entry of "granularities" in analysis.json
    counts: np.ndarray  # [side, piece]
    labels: list[str]  # [piece]


def _count_characters(piece: Piece) -> int:
    """Counts a split character once: at its first byte, or at its last component."""
    if piece.kind == Kind.BYTE:
        return int(not "<0x80>" <= piece.text <= "<0xBF>")
    return len(piece.text) if piece.kind == Kind.TEXT else int(piece.kind == Kind.END)


def compute_word_agreement(
    encoder: JointEncoder, side: int, sentences: Sequence[str], language: str
) -> dict[str, float]:
    """Returns the word and boundary F1 of `encoder` against the word tokenizer of `language`."""
    ids, lengths = encoder.encode(side, sentences)
    char_counts = np.array(list(map(_count_characters, encoder.pieces)))[ids]
    totals = np.zeros([2, 2])  # [words or boundaries, numerator or denominator]
    for sentence, piece_lengths in zip(sentences, np.split(char_counts, np.cumsum(lengths)[:-1])):
        text = unicodedata.normalize("NFC", sentence)
        # Offsets exclude whitespace, which `encoder` keeps and the word tokenizers drop.
        offsets = np.cumsum([0, *(not char.isspace() for char in text)])
        word_edges = [edge for span in find_word_spans(text, language) for edge in span]
        segmentations = [
            sorted({0, *offsets[edges].tolist(), offsets[-1]})
            for edges in (np.cumsum(piece_lengths), word_edges)
        ]
        words: list[set[Any]] = [set(itertools.pairwise(edges)) for edges in segmentations]
        boundaries = [set(edges[1:-1]) for edges in segmentations]
        for total, (actual, expected) in zip(totals, (words, boundaries)):
            total += [2 * len(actual & expected), len(actual) + len(expected)]
    scores = [matched / total if total else 1.0 for matched, total in totals.tolist()]
    return dict(zip(("word_f1", "boundary_f1"), scores))


def format_granularity(settings: VocabularySettings) -> str:
    """Returns a name such as `stroke` or `char + bpe in words`."""
    levels = "/".join(dict.fromkeys(settings.levels))
    if levels == "word" or not settings.merges:
        return levels
    scope = "" if settings.merge_scope == "character" else f" in {settings.merge_scope}s"
    return f"{levels} + {settings.algorithm}{scope}"


def compute_statistics(
    pairs: Sequence[Pair], settings: VocabularySettings, languages: tuple[str, str]
) -> CorpusStatistics:
    """Trains a vocabulary and measures `pairs`. Word agreement uses a held-out subset."""
    held_out_count = min(len(pairs) // 20, _MAX_HELD_OUT_PAIRS)
    vocabularies = train_vocabularies(pairs[held_out_count:], settings, languages)
    encoder = JointEncoder(vocabularies)
    vocab_size = len(encoder.pieces)
    counts, max_lengths = np.zeros([2, vocab_size], int), np.zeros(2, int)
    repeat_counts = np.zeros(3, int)  # within the source, the target, and the pair
    for source, target in encoder.encode_pairs(pairs):
        counts += [np.bincount(batch.ids, minlength=vocab_size) for batch in (source, target)]
        max_lengths = np.maximum(max_lengths, [source.lengths.max(), target.lengths.max()])
        scopes = ([source], [target], [source, target])
        repeat_counts += [count_repeated_tokens(sides, vocab_size) for sides in scopes]

    metrics: dict[str, Any] = {"name": format_granularity(settings)}
    metrics["settings"] = settings.to_portable_dict()
    for side, language in enumerate(languages):
        token_count, sentences = int(counts[side].sum()), [pair[side] for pair in pairs]
        side_metrics = {
            "vocabulary_size": len(vocabularies[side]),
            "pieces_used": int(np.count_nonzero(counts[side])),
            "characters_per_piece": sum(map(len, sentences)) / token_count,
            "mean_length": token_count / len(pairs),
            "max_length": int(max_lengths[side]),
            "repeated_in_sentence": int(repeat_counts[side]) / token_count,
        }
        if held_out_count and "word" in (settings.levels[side], settings.merge_scope):
            held_out = sentences[:held_out_count]
            side_metrics |= compute_word_agreement(encoder, side, held_out, language)
        metrics[language] = side_metrics
    metrics["repeated_in_pair"] = float(repeat_counts[2] / counts.sum())
    metrics["sharing_rate"] = compute_sharing_rate(counts)
    return CorpusStatistics(settings, metrics, counts, encoder.labels)
