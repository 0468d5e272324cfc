import pytest

from trainer.config.settings import TrainingLimits, TrainingSettings
from trainer.engine.schedule import TrainingState, compute_learning_rate, compute_progress


@pytest.mark.parametrize("step", [1, 100, 4000, 90_000])
def test_noam_schedule_matches_vaswani_et_al(step):
    settings = TrainingSettings(learning_rate=1.0, warmup_steps=4000, schedule="noam")
    expected = min(step**-0.5, step * 4000**-1.5) * 4000**0.5
    assert float(compute_learning_rate(step - 1, step / 10**5, settings)) == pytest.approx(expected)


@pytest.mark.parametrize(("seconds", "expected"), [(30, 1), (330, 0.5), (600, 0)])
def test_linear_schedule_reaches_zero_at_max_minutes(seconds, expected):
    settings = TrainingSettings(learning_rate=1.0, warmup_steps=4000, schedule="linear")
    progress = compute_progress(0, 0, seconds / 60, TrainingLimits(max_minutes=10))
    assert float(compute_learning_rate(5000, progress, settings)) == pytest.approx(expected)


def test_compute_progress_follows_the_tightest_limit():
    limits = TrainingLimits(max_minutes=10, train_passes=100)
    assert compute_progress(0, 50, 1, limits) == 0.5


def test_record_validation_resets_early_stopping_on_a_higher_score_only():
    state = TrainingState()
    for state.step, bleu in enumerate([1.0, 5.0, 4.0, 5.0, 3.0]):
        state.record_validation(bleu)
    assert (state.best_step, state.validations_without_gain) == (3, 3)
