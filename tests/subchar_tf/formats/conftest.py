import pytest

from subchar_tf.formats.dispatch import read_pairs
from subchar_tf.formats.settings import ReadingSettings


@pytest.fixture
def write_file(tmp_path):
    """`write_file(name, content)` writes text or bytes to a temporary file and returns its path."""

    def write_content(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write_content


@pytest.fixture
def skipped_rows():
    """The reason and the text of each row that `parse_file` skipped."""
    return []


@pytest.fixture
def parse_file(write_file, skipped_rows):
    """`parse_file(name, content, **flags)` returns the pairs of a file with both sides."""

    def parse_content(name, content, languages=("ja", "en"), **flags):
        paths, settings = [write_file(name, content)], ReadingSettings(**flags)
        return list(read_pairs(paths, languages, settings, lambda *row: skipped_rows.append(row)))

    return parse_content
