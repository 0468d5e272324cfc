from subchar_tf.core import files
from subchar_tf.job.lock import lock_directory


def test_lock_directory_removes_leftovers_and_keeps_user_files(tmp_path):
    paths = [tmp_path / name for name in (".lock", "news.partial-2024.ja", "crawl.partial-a/b")]
    leftover_path = files.create_temporary_path(str(tmp_path))
    for path in (*paths, leftover_path):
        files.write_file(str(path), "content")
    with lock_directory(str(tmp_path)):
        assert not files.path_exists(leftover_path)
    assert [path.read_text() for path in paths] == ["content"] * 3
