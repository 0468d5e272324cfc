import pytest

from subchar_tf.core.errors import UserError
from subchar_tf.formats.settings import ReadingSettings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"encoding": ["hex"]}, "not a text encoding"),
        ({"columns": ["0", "1"]}, "1-based indices"),
        ({"columns": ["ja", "2"]}, "two names"),
    ],
)
def test_reading_settings_reject_invalid_values(flags, message):
    with pytest.raises(UserError, match=message):
        ReadingSettings.from_flags(flags)


def test_validate_unchanged_compares_chinese_script_only_if_saved():
    ReadingSettings().validate_unchanged({"chinese_script": "Hant"}, "data", "")
    with pytest.raises(UserError, match="conflicts"):
        ReadingSettings(chinese_script="Hans").validate_unchanged(
            {"chinese_script": "Hant"}, "data", ""
        )
