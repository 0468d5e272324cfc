import pytest

from subchar_tf import UserError
from subchar_tf.job.loading import load_model
from tests.stored_jobs import copy_stored_job, update_json


def test_load_model_rejects_a_newer_checkpoint_format(tmp_path):
    directory = copy_stored_job(tmp_path)
    update_json(directory / "checkpoints/step-00000004/state.json", None, format_version=99)
    with pytest.raises(UserError, match=r"format version 99.*Upgrade"):
        load_model(str(directory))


@pytest.mark.parametrize("section", [None, "settings", "bitext"])
def test_load_model_names_an_unknown_key_in_model_json(tmp_path, section):
    directory = copy_stored_job(tmp_path)
    update_json(directory / "model.json", section, future_option=1)
    with pytest.raises(UserError, match=r"model\.json has the unknown key 'future_option'"):
        load_model(str(directory))
