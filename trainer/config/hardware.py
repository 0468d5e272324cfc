"""Selects the precision and the compiler for a model on the detected hardware."""

from typing import NamedTuple

from subchar_tf.models.settings import ModelSettings
from trainer.config.settings import HardwareSettings


class Hardware(NamedTuple):
    has_gpu: bool
    replica_count: int
    native_precision: str  # the narrowest dtype that it has fast instructions for


class DeviceOptions(NamedTuple):
    precision: str = "float32"
    xla: bool = False  # compiles the optimizer and the greedy search
    packs_rows: bool = False  # gives batches fixed shapes, and compiles their gradients too

    @classmethod
    def for_model(cls, model: ModelSettings, precision: str, xla: bool) -> "DeviceOptions":
        return cls(precision, xla, xla and model.spec.supports_packing)

    @property
    def dtype_policy(self) -> str:
        return "float32" if self.precision == "float32" else f"mixed_{self.precision}"


def resolve_device_options(
    settings: HardwareSettings, model: ModelSettings, hardware: Hardware
) -> DeviceOptions:
    """Fills in `settings`. TensorFlow's cuDNN LSTM is used in float16, not in bfloat16."""
    precision = hardware.native_precision
    if hardware.has_gpu and model.spec.uses_cudnn and precision == "bfloat16":
        precision = "float16"
    precision = precision if settings.precision == "auto" else settings.precision
    xla = hardware.has_gpu if settings.xla is None else settings.xla
    return DeviceOptions.for_model(model, precision, xla)
