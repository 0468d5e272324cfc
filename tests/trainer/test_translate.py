import pytest

from subchar_tf import UserError
from trainer import translate


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"temperature": 1.0, "beam_size": 2}, "--temperature conflicts with --beam_size"),
        ({"top_k": 5}, "Add --temperature"),
    ],
)
def test_main_rejects_inconsistent_sampling_flags(flags, message):
    with pytest.raises(UserError, match=message):
        translate.main({"model_dir": "job", **flags})
