import pytest

from subchar_tf import UserError
from subchar_tf.core import files
from subchar_tf.core.backend import tf
from tests.fake_object_store import fail_once


@pytest.mark.parametrize("function", [files.path_exists, files.list_directory, files.read_bytes])
@pytest.mark.parametrize(
    ("error_type", "hint"),
    [
        (tf.errors.PermissionDeniedError, "permissions"),
        (tf.errors.UnauthenticatedError, "credentials"),
        (tf.errors.UnavailableError, "connection"),
    ],
)
def test_access_reports_an_error_instead_of_absence(
    tmp_path, monkeypatch, function, error_type, hint
):
    fail_once(monkeypatch, "Stat", error_type=error_type)
    with pytest.raises(UserError, match=rf"request failed\. Check .*{hint}"):
        function(str(tmp_path))


def test_list_directory_returns_nothing_for_a_missing_path(tmp_path):
    assert files.list_directory(f"{tmp_path}/missing") == []


def test_list_directory_rejects_a_file():
    with pytest.raises(UserError, match="is a file, not a directory"):
        files.list_directory(__file__)
