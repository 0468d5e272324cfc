"""Learns and applies merges with SentencePiece, over an arbitrary alphabet."""

import collections
import io
import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import sentencepiece
from sentencepiece import sentencepiece_model_pb2 as proto

from subchar_tf.tokenization.vocabulary import FIRST_DECOMPOSED_UNIT

sentencepiece.set_min_log_level(2)
_PieceType = proto.ModelProto.SentencePiece
_FIRST_PLACEHOLDER = 0xF0000
_MAX_SEED_PIECES = 500_000
_MIN_SCORES = {"bpe": -1e6, "unigram": -30.0}

ScoredPieces = list[tuple[str, float]]


def to_placeholder(symbol_index: int) -> str:
    """Returns a private-use character for a symbol, which SentencePiece treats as ordinary."""
    return chr(_FIRST_PLACEHOLDER + symbol_index)


def to_symbol_index(placeholder: str) -> int:
    return ord(placeholder) - _FIRST_PLACEHOLDER


class SubwordModel(NamedTuple):
    """Pieces in descending order of score: the negated BPE rank, or the log-probability."""

    scores: Mapping[str, float]
    algorithm: str

    @property
    def merged_pieces(self) -> list[str]:
        return [piece for piece in self.scores if len(piece) > 1]

    def score_pieces(self, pieces: Iterable[str]) -> ScoredPieces:
        """Pairs `pieces` with their scores. A piece outside the model gets the minimum score."""
        return [(piece, self.scores.get(piece, _MIN_SCORES[self.algorithm])) for piece in pieces]

    def score_for_unigram(self, pieces: Iterable[str]) -> ScoredPieces:
        """Converts BPE scores so that a unigram model prefers fewer pieces, then earlier merges.

        TF.Text's op segments about eight times faster with a unigram model than with a BPE one.
        """
        scored_pieces = self.score_pieces(pieces)
        if self.algorithm != "bpe":
            return scored_pieces
        return [(piece, -1 - 0.01 * min(-score / 1e5, 1)) for piece, score in scored_pieces]


def _format_seed_pieces(unit_counts: Mapping[str, int]) -> str:
    """Returns the unigram seed file: the substrings of the most frequent units, with counts.

    SentencePiece's default seeds must occur in several units, which excludes most characters.
    """
    seeds: collections.Counter[str] = collections.Counter()
    for unit, count in collections.Counter(unit_counts).most_common():
        if len(seeds) > _MAX_SEED_PIECES:
            break
        for start, end in itertools.combinations(range(len(unit) + 1), 2):
            seeds[unit[start:end]] += count
    return "".join(f"{piece}\t{count}\n" for piece, count in seeds.most_common())


def learn_merges(
    unit_counts: Mapping[str, int], max_merges: int, algorithm: str, *, phrases: bool = False
) -> SubwordModel:
    """Learns at most `max_merges` multi-symbol pieces inside the units of `unit_counts`.

    The units are recurring characters or words, or with `phrases` mostly unique runs of text.
    """
    is_bpe = algorithm == "bpe"
    counts = {unit: count for unit, count in unit_counts.items() if len(unit) > 1 or not is_bpe}
    if not max_merges or all(len(unit) == 1 for unit in counts):
        return SubwordModel({}, algorithm)
    symbols = sorted(set("".join(counts)))
    placeholders = {ord(symbol): to_placeholder(index) for index, symbol in enumerate(symbols)}
    counts = {unit.translate(placeholders): count for unit, count in sorted(counts.items())}
    model, uses_seeds = io.BytesIO(), not (is_bpe or phrases)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as seed_file:
        seed_file.write(_format_seed_pieces(counts) if uses_seeds else "")
        seed_file.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f"{unit}\t{count}" for unit, count in counts.items()),
            model_writer=model,
            input_format="tsv",
            model_type=algorithm,
            vocab_size=len(symbols) + max_merges + 3,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            split_by_unicode_script=False,
            max_sentencepiece_length=16 if phrases else 512,
            seed_sentencepieces_file=seed_file.name if uses_seeds else "",
        )
    scores = {
        "".join(symbols[to_symbol_index(placeholder)] for placeholder in piece.piece): piece.score
        for piece in proto.ModelProto.FromString(model.getvalue()).pieces
        if piece.type == _PieceType.NORMAL and (len(piece.piece) > 1 or not is_bpe)
    }
    for piece in SubwordModel(scores, algorithm).merged_pieces[max_merges:]:
        del scores[piece]
    return SubwordModel(scores, algorithm)


def score_by_frequency(merged: Sequence[str], unit_counts: Mapping[str, int]) -> SubwordModel:
    """Scores the `merged` pieces by their frequency in the shortest segmentation of each unit.

    The resulting model tends to segment at unit boundaries without receiving them as input.
    """
    pieces = [*sorted(set("".join(unit_counts))), *merged]
    ranking = SubwordModel({piece: -rank for rank, piece in enumerate(pieces)}, "bpe")
    ids, lengths = segment_texts(unit_counts, ranking.score_for_unigram(pieces), "unigram")
    weights = np.repeat(list(unit_counts.values()), lengths)
    counts = np.bincount(ids, weights, len(pieces)) + 0.1
    return SubwordModel(dict(zip(pieces, np.log(counts / counts.sum()).tolist())), "unigram")


def serialize_model(pieces: ScoredPieces, algorithm: str) -> bytes:
    """Serializes a model without normalization. Its ids: <unk>, the 256 bytes, then `pieces`."""
    # Without any rule, TF.Text logs a line on every load. This rule is a no-op after NFC.
    normalizer = sentencepiece.SentencePieceNormalizer(
        norm_map=[("\u212b", "\u00c5")],
        add_dummy_prefix=False,
        escape_whitespaces=False,
        remove_extra_whitespaces=False,
    )
    model = proto.ModelProto(
        trainer_spec=proto.TrainerSpec(model_type=algorithm.upper(), byte_fallback=True),
        normalizer_spec=proto.NormalizerSpec.FromString(normalizer.serialized_normalizer_spec()),
    )
    model.pieces.add(piece="<unk>", type=_PieceType.UNKNOWN)
    for value in range(256):
        model.pieces.add(piece=f"<0x{value:02X}>", type=_PieceType.BYTE)
    for piece, score in pieces:
        model.pieces.add(piece=piece, score=score)
    return bytes(model.SerializeToString())


def add_replacements(serialized_model: bytes, replacements: Mapping[str, str]) -> bytes:
    """Returns a copy of `serialized_model` that applies `replacements` before segmentation."""
    model = proto.ModelProto.FromString(serialized_model)
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=sorted(replacements.items()))
    rules = proto.NormalizerSpec.FromString(normalizer.serialized_normalizer_spec())
    model.normalizer_spec.precompiled_charsmap = rules.precompiled_charsmap
    return bytes(model.SerializeToString())


def segment_texts(
    texts: Iterable[str], pieces: ScoredPieces, algorithm: str
) -> tuple[np.ndarray, list[int]]:
    """Returns the concatenated indices into `pieces` of all `texts`, and each text's length."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=serialize_model(pieces, algorithm))
    rows = processor.encode(list(texts))
    ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    return ids - FIRST_DECOMPOSED_UNIT, list(map(len, rows))
