"""Library preloading and GPU diagnosis, with a mock dynamic loader and driver."""

import ctypes
import importlib.machinery
import os
from types import SimpleNamespace

import pytest

from subchar_tf import UserError
from subchar_tf.core import cuda
from subchar_tf.core.backend import tf


@pytest.fixture
def host(monkeypatch, tmp_path):
    """A mock host with a working driver and libraries, on which TensorFlow lists no GPU."""
    state = SimpleNamespace(gpus=[], loaded_paths=[], missing_libraries=set(), init_status=0)

    def get_error_name(status, pointer):
        pointer._obj.value = {100: b"CUDA_ERROR_NO_DEVICE"}.get(status)

    def load_library(path):
        if os.path.basename(path) in state.missing_libraries:
            raise OSError(f"{path}: cannot open shared object file")
        state.loaded_paths.append(path)
        return SimpleNamespace(cuInit=lambda _: state.init_status, cuGetErrorName=get_error_name)

    spec = importlib.machinery.ModuleSpec("nvidia", None)
    spec.submodule_search_locations = [str(tmp_path / "nvidia")]
    mock_ctypes = SimpleNamespace(CDLL=load_library, c_char_p=ctypes.c_char_p, byref=ctypes.byref)
    mock_importlib = SimpleNamespace(util=SimpleNamespace(find_spec=lambda _: spec))
    monkeypatch.setattr(cuda, "ctypes", mock_ctypes)
    monkeypatch.setattr(cuda, "importlib", mock_importlib)
    monkeypatch.setattr(cuda, "_DRIVER_DEVICE", str(tmp_path / "nvidiactl"))
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: state.gpus)
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return state


def create_cusolver(directory):
    directory.mkdir(parents=True)
    (directory / "libcusolver.so.11").touch()
    return str(directory / "libcusolver.so.11")


def assert_diagnosis(pattern):
    with pytest.raises(UserError, match=pattern) as error:
        cuda.validate_gpu_access()
    assert "set CUDA_VISIBLE_DEVICES=-1" in str(error.value)


def test_preload_loads_nothing_without_the_wheel(host):
    cuda.preload_cusolver()
    assert host.loaded_paths == []


def test_preload_loads_the_library_from_the_wheel(host, tmp_path):
    wheel_path = create_cusolver(tmp_path / "nvidia/cusolver/lib")
    cuda.preload_cusolver()
    assert host.loaded_paths == [wheel_path]


def test_preload_prefers_ld_library_path_to_the_wheel(host, tmp_path, monkeypatch):
    create_cusolver(tmp_path / "nvidia/cusolver/lib")
    toolkit_path = create_cusolver(tmp_path / "toolkit")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}:{tmp_path / 'toolkit'}")
    cuda.preload_cusolver()
    assert host.loaded_paths == [toolkit_path]


def test_preload_defers_a_load_failure_to_validation(host, tmp_path):
    wheel_path = create_cusolver(tmp_path / "nvidia/cusolver/lib")
    host.missing_libraries = {"libcusolver.so.11"}
    cuda.preload_cusolver()
    assert_diagnosis(f"libcusolver.so.11 failed to load .{wheel_path}")


def test_validation_accepts_a_usable_gpu(host):
    host.gpus = ["GPU:0"]
    cuda.validate_gpu_access()
    assert host.loaded_paths == []


def test_validation_accepts_a_host_without_a_driver(host):
    host.missing_libraries = {"libcuda.so.1"}
    cuda.validate_gpu_access()
    assert host.loaded_paths == []


@pytest.mark.parametrize("visible_devices", ["", "-1"])
def test_validation_accepts_an_explicit_cpu_request(host, monkeypatch, visible_devices):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible_devices)
    cuda.validate_gpu_access()
    assert host.loaded_paths == []


def test_validation_reports_a_missing_library_and_the_gpu_extra(host):
    host.missing_libraries = {"libcudnn.so.9"}
    assert_diagnosis(r"libcudnn.so.9 failed to load .*cannot open.*'\.\[gpu\]'")


def test_validation_reports_a_device_without_the_driver_library(host, tmp_path):
    host.missing_libraries = {"libcuda.so.1"}
    (tmp_path / "nvidiactl").touch()
    assert_diagnosis("libcuda.so.1 failed to load .*LD_LIBRARY_PATH")


@pytest.mark.parametrize(("status", "cause"), [(100, "CUDA_ERROR_NO_DEVICE"), (7777, "error 7777")])
def test_validation_reports_the_driver_error(host, monkeypatch, status, cause):
    host.init_status = status
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    assert_diagnosis(f"{cause} with CUDA_VISIBLE_DEVICES=7.*nvidia-smi")


def test_validation_reports_a_build_without_cuda(host, monkeypatch):
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: False)
    assert_diagnosis("built without CUDA")


def test_validation_refers_to_the_log_for_other_causes(host):
    assert_diagnosis("TF_CPP_MIN_LOG_LEVEL=0")
