import io

import pytest

from subchar_tf.core.line_reader import read_lines


@pytest.mark.parametrize(
    "lines",
    [
        ["a\r", "b"],
        ["a\r", "\r", "b\r", "c\r\n", "d\n", "e\r"],
        ["a\rb\n", "c\rd\re\n"],
        ["a\r\r\n", "b\r\r\n"],
        ["abc\r"] * 20,
    ],
)
def test_read_lines_splits_at_cr_only_in_cr_terminated_text(lines):
    assert list(read_lines(io.BytesIO("".join(lines).encode()), "input", max_length=8)) == lines


@pytest.mark.parametrize("terminator", ["\n", "\r"])
def test_read_lines_truncates_long_line(terminator):
    stream = io.BytesIO(terminator.join(["a", "b" * 30, "c"]).encode())
    assert list(read_lines(stream, "input", max_length=8)) == ["a" + terminator, "b" * 9, "c"]
