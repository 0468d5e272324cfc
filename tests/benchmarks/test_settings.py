import pytest

from benchmarks.settings import DEFAULT_PARTS, BenchmarkSettings
from subchar_tf.core.errors import UserError


def test_settings_select_default_parts():
    assert BenchmarkSettings.from_flags({"job_dir": "job"}).parts == DEFAULT_PARTS


@pytest.mark.parametrize(
    ("parts", "message"), [(["trainng"], "use any of training"), (["translation"], "--job_dir")]
)
def test_settings_reject_invalid_parts(parts, message):
    with pytest.raises(UserError, match=message):
        BenchmarkSettings.from_flags({"parts": parts})
