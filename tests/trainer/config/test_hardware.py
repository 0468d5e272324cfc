import pytest

from subchar_tf.models.settings import ModelSettings
from trainer.config.hardware import Hardware, resolve_device_options
from trainer.config.settings import HardwareSettings


@pytest.mark.parametrize(
    ("name", "has_gpu", "expected"),
    [
        ("transformer_mpe", True, ("bfloat16", True, True)),
        ("transformer_mpe", False, ("bfloat16", False, False)),
        ("unmt", True, ("bfloat16", True, False)),
        ("gnmt", True, ("float16", True, False)),
        ("gnmt", False, ("bfloat16", False, False)),
    ],
)
def test_resolve_device_options_follows_the_model_and_the_hardware(name, has_gpu, expected):
    hardware = Hardware(has_gpu, 1, "bfloat16")
    assert resolve_device_options(HardwareSettings(), ModelSettings(name), hardware) == expected
