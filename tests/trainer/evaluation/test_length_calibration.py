import dataclasses
from types import SimpleNamespace

import pytest

from subchar_tf.job.checkpoints import CheckpointStore
from subchar_tf.translator import Translator
from tests.stored_jobs import copy_stored_job
from trainer.evaluation.length_calibration import (
    MIN_PAIR_COUNT,
    calibrate_length_penalty,
    search_length_penalty,
)

REFERENCE = "请选择要安装的语言和地区"


@pytest.mark.parametrize(
    ("translations", "expected"),
    [
        ({1.0: REFERENCE}, 1.0),
        ({1.0: REFERENCE[:6], 1.5: REFERENCE[:9], 2.0: REFERENCE}, 2.0),
        ({1.0: REFERENCE[:9], 1.5: REFERENCE[:9] + "语言" * 20}, 1.0),
        ({1.0: REFERENCE[:9], 1.5: REFERENCE[:9]}, 1.0),
        ({1 + index / 2: REFERENCE[: 5 + index] for index in range(5)}, 3.0),
    ],
)
def test_search_raises_penalty_only_while_short_output_improves(translations, expected):
    assert search_length_penalty(lambda x: [translations[x]], [REFERENCE], "zh") == expected


@pytest.mark.parametrize(
    ("pair_count", "expected"), [(MIN_PAIR_COUNT, 2.0), (MIN_PAIR_COUNT - 1, 1.0)]
)
def test_calibration_sets_the_job_default_once(tmp_path, monkeypatch, pair_count, expected):
    job_dir = str(copy_stored_job(tmp_path))
    dataset = SimpleNamespace(
        manifest=SimpleNamespace(dev_pairs=pair_count),
        read_dev_texts=lambda: (["言語"] * pair_count, [REFERENCE] * pair_count),
    )
    defaults = Translator.load(job_dir).settings

    def translate(translator, texts):
        return [REFERENCE[: int(6 * translator.settings.length_penalty)]] * len(texts)

    monkeypatch.setattr(Translator, "translate", translate)
    calibrate_length_penalty(job_dir, dataset)
    monkeypatch.delattr(Translator, "translate")
    calibrate_length_penalty(job_dir, dataset)
    actual = Translator.load(job_dir, checkpoint="average").settings
    assert actual == dataclasses.replace(defaults, length_penalty=expected)


def test_explicit_penalty_overrides_the_job_default(tmp_path):
    job_dir = str(copy_stored_job(tmp_path))
    CheckpointStore(job_dir).write_decoding_defaults({"length_penalty": 2.0})
    assert Translator.load(job_dir, length_penalty=1.0).settings.length_penalty == 1.0
