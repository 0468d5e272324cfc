import numpy as np
import pytest

from trainer.engine.batches import plan_packed_batches
from trainer.engine.packing import select_capacity

BATCH_TOKENS = 2048


def draw_sizes(pair_count, outlier_count, target_ratio):
    """Returns log-normal sizes, with `outlier_count` pairs of ten times the usual length."""
    rng = np.random.default_rng(0)
    source = rng.lognormal(3.1, 0.5, pair_count).clip(2, 100)
    source[rng.choice(pair_count, outlier_count, replace=False)] = 256
    target = source * target_ratio * rng.lognormal(0, 0.2, pair_count).clip(0.6, 1.4)
    return np.ceil(np.stack([source, target, source * 1.1], 1)).astype(int)


@pytest.mark.parametrize(
    ("pair_count", "outlier_count", "target_ratio", "max_padding"),
    [
        (20_000, 0, 0.7, 0.06),
        (20_000, 1, 2.5, 0.06),
        (20_000, 200, 1, 0.06),
        (3, 1, 1, 1),
        (1, 0, 1, 1),
    ],
)
def test_plan_packed_batches_places_each_pair_once_in_at_most_two_shapes(
    pair_count, outlier_count, target_ratio, max_padding
):
    sizes = draw_sizes(pair_count, outlier_count, target_ratio)
    capacities = select_capacity(sizes, True), select_capacity(sizes, True, sizes.max(0))
    plans = plan_packed_batches(sizes, capacities, BATCH_TOKENS, np.random.default_rng(0))
    assert sorted(np.concatenate([plan.pair_indices for plan in plans])) == list(range(pair_count))
    assert len({plan.shape for plan in plans}) <= 1 + bool(outlier_count)
    fills = []
    for pair_indices, row_indices, (row_count, source_length, target_length), length in plans:
        used = np.zeros([row_count, 3], int)
        np.add.at(used, row_indices, sizes[pair_indices])
        assert (used <= [length, target_length, source_length]).all()
        fills.append(used[:, :2].sum() / (row_count * (length + target_length)))
    assert 1 - np.mean(fills) <= max_padding
    assert min(fills) > 0.5 or pair_count < 10  # no update rests on an outlier alone
