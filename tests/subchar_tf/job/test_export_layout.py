from subchar_tf.core import files
from subchar_tf.job import export_layout


def test_find_export_skips_an_incomplete_version(tmp_path):
    for name in ("1/saved_model.pb", "2/assets.extra/metadata.json"):
        files.write_file(f"{tmp_path}/export/{name}", "")
    assert export_layout.find_export(str(tmp_path)) == f"{tmp_path}/export/1"
    assert export_layout.find_next_version(f"{tmp_path}/export") == 3
