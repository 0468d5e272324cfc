import bz2
import gzip
import lzma

import pytest

from subchar_tf.core.errors import UserError
from subchar_tf.formats.plain_text import read_aligned, read_sentences


@pytest.mark.parametrize("separator", "\u2028\u2029\u0085\v\f\x1c")
def test_read_aligned_splits_only_at_line_feeds(write_file, separator):
    source_path = write_file("a.zh", f"甲{separator}乙\n丙{separator}丁\n")
    expected = [(f"甲{separator}乙", "A"), (f"丙{separator}丁", "B")]
    assert list(read_aligned(source_path, write_file("a.en", "A\nB\n"))) == expected


@pytest.mark.parametrize(("source_count", "target_count"), [(3, 4), (4, 3), (0, 2), (1, 1200)])
def test_read_aligned_reports_unequal_line_counts(write_file, source_count, target_count):
    paths = write_file("a.zh", "好\n" * source_count), write_file("a.en", "Good\n" * target_count)
    message = rf"a.zh has {source_count:,} lines .*a.en has {target_count:,}\."
    with pytest.raises(UserError, match=message):
        list(read_aligned(*paths))


def test_read_aligned_reports_empty_and_missing_files(write_file, tmp_path):
    source_path = write_file("a.zh", "")
    with pytest.raises(UserError, match=r"a.zh and .*a.en are empty"):
        list(read_aligned(source_path, write_file("a.en", "")))
    for invalid_path in (tmp_path / "b.en", tmp_path):
        with pytest.raises(UserError, match=f"{invalid_path}.*Check the path"):
            list(read_aligned(source_path, str(invalid_path)))


def test_read_aligned_ignores_trailing_blank_lines(write_file):
    source_path = write_file("a.ja", "猫\n")
    assert list(read_aligned(source_path, write_file("a.en", "cat\n\n \n"))) == [("猫", "cat")]
    with pytest.raises(UserError, match="has 1 lines"):
        list(read_aligned(source_path, write_file("a.en", "cat\n\ndog\n\n")))


@pytest.mark.parametrize("terminator", ["\r\n", "\n", ""])
def test_read_sentences_removes_carriage_returns(write_file, terminator):
    path = write_file("a.zh", f"你\r好\r\n再见{terminator}")
    assert list(read_sentences(path)) == ["你 好", "再见"]


def test_read_sentences_removes_boms_of_concatenated_files(write_file):
    path = write_file("a.zh", ("\ufeff" + "你好\n" * 499) * 2)
    assert list(read_sentences(path)) == ["你好"] * 998


def test_read_sentences_reports_line_of_invalid_bytes(write_file):
    path = write_file("a.zh", "你好\n".encode() * 9000 + "再见\n".encode("gb18030"))
    with pytest.raises(UserError, match=r"a.zh, line 9001: .*UTF-8"):
        list(read_sentences(path))


def test_read_sentences_rejects_utf16_without_bom(write_file):
    with pytest.raises(UserError, match=r"line 1: .*UTF-16"):
        list(read_sentences(write_file("a.ja", "猫\n".encode("utf-16-le")), "utf-16"))


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_read_sentences_decompresses_and_rejects_corrupt_files(write_file, extension, module):
    lines = [f"第{index}句" for index in range(500)]
    content = module.compress("\n".join(lines).encode())
    assert list(read_sentences(write_file(f"a.zh.{extension}", content))) == lines
    for corrupt_content in (content[:-20], b"plain text\n"):
        with pytest.raises(UserError, match=f"Cannot decompress .*b.zh.{extension}"):
            list(read_sentences(write_file(f"b.zh.{extension}", corrupt_content)))
