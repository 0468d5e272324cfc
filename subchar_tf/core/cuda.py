"""Makes the CUDA libraries loadable by TensorFlow, and diagnoses a GPU that it cannot use."""

import contextlib
import ctypes
import glob
import importlib.util
import os

from subchar_tf.core.errors import UserError

_DRIVER_LIBRARY = "libcuda.so.1"
_DRIVER_DEVICE = "/dev/nvidiactl"
_CUSOLVER_LIBRARY = "libcusolver.so.11"
# TensorFlow 2.21 ignores every GPU unless all of these load.
_REQUIRED_LIBRARIES = (
    "libcudart.so.12",
    "libcublasLt.so.12",
    "libcublas.so.12",
    "libcufft.so.11",
    "libcusparse.so.12",
    _CUSOLVER_LIBRARY,
    "libcudnn.so.9",
)
_INSTALL_HINT = "Install the gpu extra: pip install -c constraints.txt '.[gpu]'."


def _find_wheel_libraries(name: str) -> list[str]:
    """Returns the paths of the library `name` in the installed NVIDIA wheels."""
    spec = importlib.util.find_spec("nvidia")
    roots = (spec and spec.submodule_search_locations) or []
    return [path for root in roots for path in glob.glob(f"{glob.escape(root)}/*/lib/{name}")]


def _load_library(name: str) -> ctypes.CDLL:
    """Loads `name` in TensorFlow's search order: LD_LIBRARY_PATH, the wheels, the system."""
    directories = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    paths = [os.path.join(directory, name) for directory in directories]
    return ctypes.CDLL(next(filter(os.path.exists, paths + _find_wheel_libraries(name)), name))


def preload_cusolver() -> None:
    """Loads cuSOLVER if its wheel is installed: TensorFlow 2.21.0's RUNPATH omits that wheel."""
    if _find_wheel_libraries(_CUSOLVER_LIBRARY):
        with contextlib.suppress(OSError):  # `validate_gpu_access` reports the failure.
            _load_library(_CUSOLVER_LIBRARY)


def _diagnose_missing_gpu(is_cuda_build: bool) -> str | None:
    """Returns why TensorFlow lists no GPU and the fix, or None if there is no NVIDIA driver."""
    try:
        driver = _load_library(_DRIVER_LIBRARY)
    except OSError as error:
        if not os.path.exists(_DRIVER_DEVICE):
            return None
        return f"{_DRIVER_LIBRARY} failed to load ({error}). Add its directory to LD_LIBRARY_PATH."
    if status := driver.cuInit(0):
        error_name = ctypes.c_char_p()
        driver.cuGetErrorName(status, ctypes.byref(error_name))
        cause = error_name.value.decode() if error_name.value else f"error {status}"
        if visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES"):
            cause += f" with CUDA_VISIBLE_DEVICES={visible_devices}"
        return f"the driver returned {cause}. Check the driver and its devices with nvidia-smi."
    if not is_cuda_build:
        return "it was built without CUDA. Install the tensorflow wheel for Linux x86-64."
    for name in _REQUIRED_LIBRARIES:
        try:
            _load_library(name)
        except OSError as error:
            return f"{name} failed to load ({error}). {_INSTALL_HINT}"
    return "the driver and the CUDA libraries load. Set TF_CPP_MIN_LOG_LEVEL=0 to log the cause."


def validate_gpu_access() -> None:
    """Raises `UserError` if an NVIDIA driver is present but TensorFlow can use no GPU.

    Setting CUDA_VISIBLE_DEVICES to -1 or to the empty string selects the CPU and skips the check.
    """
    from subchar_tf.core.backend import tf  # `backend` imports this module.

    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    if tf.config.list_physical_devices("GPU"):
        return
    if diagnosis := _diagnose_missing_gpu(tf.test.is_built_with_cuda()):
        raise UserError(
            f"An NVIDIA driver is installed, but TensorFlow finds no usable GPU: {diagnosis}\n"
            "To run on the CPU instead, set CUDA_VISIBLE_DEVICES=-1."
        )
