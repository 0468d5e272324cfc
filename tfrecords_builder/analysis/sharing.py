"""The thesis's two sharing metrics, and its sampling to a target rate (Algorithm 1)."""

import collections
import math
from collections.abc import Iterable, Sequence

import numpy as np

from subchar_tf.core import files
from subchar_tf.core.directories import validate_empty
from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import Pair
from tfrecords_builder.analysis.encoding import EncodedBatch, JointEncoder, read_filtered_pairs
from tfrecords_builder.analysis.settings import SharingSampleSettings
from tfrecords_builder.settings import DataConfig
from tfrecords_builder.vocabulary.training import train_vocabularies

_DEFAULT_ROUND_COUNT = 500


def compute_sharing_rate(counts: np.ndarray) -> float:
    """Returns the fraction of tokens in `counts` [side, piece] whose piece both sides use."""
    return float(counts[:, counts.all(0)].sum() / max(counts.sum(), 1))


def count_repeated_tokens(sides: Sequence[EncodedBatch], vocab_size: int) -> int:
    """Counts the tokens whose piece recurs in their row, across all `sides` (Table 6.1)."""
    keys = [np.repeat(np.arange(len(sizes)) * vocab_size, sizes) + ids for ids, sizes in sides]
    _, counts = np.unique(np.concatenate(keys), return_counts=True)
    return int(counts[counts > 1].sum())


class SharingSampler:
    """Samples pairs so that a target fraction of their tokens occurs in both languages."""

    def __init__(
        self, encoder: JointEncoder, pairs: Sequence[Pair], settings: SharingSampleSettings
    ) -> None:
        self._vocab_size, self._settings = len(encoder.pieces), settings
        self._sentences: tuple[list[np.ndarray], ...] = [], []  # the piece ids, by side
        for batch in encoder.encode_pairs(pairs):
            for sentences, (ids, lengths) in zip(self._sentences, batch):
                sentences += np.split(ids, np.cumsum(lengths)[:-1])

    def _gather_batch(self, side: int, indices: Iterable[int]) -> EncodedBatch:
        sentences = [self._sentences[side][index] for index in indices]
        return EncodedBatch(np.concatenate(sentences), np.array(list(map(len, sentences))))

    def _compute_pair_rates(self, indices: Sequence[int], counts: np.ndarray) -> np.ndarray:
        """Returns, for each pair, the fraction of its tokens that are shared in `counts`."""
        is_shared = counts.min(0) > 0
        shared_counts, token_counts = np.zeros([2, len(indices)])
        for side in range(2):
            ids, lengths = self._gather_batch(side, indices)
            rows = np.repeat(np.arange(len(indices)), lengths)
            shared_counts += np.bincount(rows, is_shared[ids], len(indices))
            token_counts += lengths
        return shared_counts / token_counts

    def sample(self, target_rate: float, size: int) -> tuple[list[int], float]:
        """Returns the indices of `size` pairs and their sharing rate."""
        top_k = self._settings.top_k or math.ceil(size / _DEFAULT_ROUND_COUNT)
        order = np.random.default_rng(self._settings.seed).permutation(len(self._sentences[0]))
        queue, counts = collections.deque(order.tolist()), np.zeros([2, self._vocab_size], int)
        indices: list[int] = []
        while round_size := min(top_k, size - len(indices)):
            candidate_count = min(self._settings.candidates * round_size, len(queue))
            candidates = np.array([queue.popleft() for _ in range(candidate_count)])
            rates = self._compute_pair_rates(candidates.tolist(), counts)
            sort_keys = -rates if compute_sharing_rate(counts) < target_rate else rates
            ranks = np.argsort(sort_keys, kind="stable")
            selected = candidates[ranks[:round_size]].tolist()
            # Requeue the other candidates, so that `size` can be as large as the corpus.
            queue.extend(candidates[np.sort(ranks[round_size:])].tolist())
            indices += selected
            for side in range(2):
                np.add.at(counts[side], self._gather_batch(side, selected).ids, 1)
        return indices, compute_sharing_rate(counts)


def write_sample(config: DataConfig, max_pairs: int, settings: SharingSampleSettings) -> str:
    """Returns a summary. Writes nothing if `settings.sharing_rate` is not reachable."""
    output_dir, target_rate = settings.output_dir, settings.sharing_rate
    assert target_rate is not None  # the flag is required
    validate_empty(output_dir, "--output_dir")
    pairs = read_filtered_pairs(config, max_pairs)
    size = settings.sample_pairs or math.ceil(len(pairs) / settings.candidates)
    if size > len(pairs):
        raise UserError(f"--sample_pairs={size}: there are only {len(pairs):,} pairs. Lower it.")

    encoder = JointEncoder(train_vocabularies(pairs, config.vocabulary, config.corpus.languages))
    sampler = SharingSampler(encoder, pairs, settings)
    indices, rate = sampler.sample(target_rate, size)
    if abs(rate - target_rate) > settings.tolerance:
        min_rate, max_rate = (sampler.sample(bound, size)[1] for bound in (0, 1))
        raise UserError(
            f"--sharing_rate={target_rate} gave {rate:.3f}. With this vocabulary, {size:,} pairs "
            f"reach about {min_rate:.3f} to {max_rate:.3f}. More --candidates and fewer pairs "
            "widen that range; a smaller --vocab_size or --nomerges raises it."
        )

    for side, language in enumerate(config.corpus.languages):
        text = "".join(pairs[index][side] + "\n" for index in sorted(indices))
        files.write_file(files.join(output_dir, f"sample.{language}"), text)
    return f"Wrote {size:,} pairs with a sharing rate of {rate:.3f} to {output_dir}."
