"""Loads an export as TF Serving 2.20 does: under its rules, through TensorFlow's C++ loader.

The server binary is in no package registry, so this is the closest check that runs in any clone.
"""

import ctypes
import json
import math
import os
import sys
from pathlib import Path

import numpy as np
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from export.server_files import WARMUP_FILE
from export.verification import find_unsupported_ops
from subchar_tf.core.backend import tf

_LIBRARY_NAME = "libtensorflow_cc.2.dylib" if sys.platform == "darwin" else "libtensorflow_cc.so.2"
_C_API = ctypes.CDLL(str(Path(tf.__file__).with_name(_LIBRARY_NAME)))
_TSTRING_SIZE = 24  # sizeof(TF_TString)
_MAX_WARMUP_RECORDS = 1000


class _Pointer(ctypes.c_void_p):
    """An opaque pointer. As a subclass, ctypes does not convert it to `int` on return."""


class _GraphOutput(ctypes.Structure):
    _fields_ = (("operation", _Pointer), ("index", ctypes.c_int))


def _call(name, *arguments, return_type=_Pointer):
    function = getattr(_C_API, name)
    function.restype = return_type
    return function(*arguments)


def _call_with_status(name, *arguments):
    status = _call("TF_NewStatus")
    result = _call(name, *arguments, status)
    message = _call("TF_Message", status, return_type=ctypes.c_char_p)
    assert not _call("TF_GetCode", status, return_type=ctypes.c_int), f"{name}: {message.decode()}"
    return result


def _get_string_pointers(tensor, count):
    data = _call("TF_TensorData", tensor)
    return [_Pointer(data.value + index * _TSTRING_SIZE) for index in range(count)]


def _create_string_tensor(rows):
    array = np.array(rows, object)
    shape = (ctypes.c_int64 * array.ndim)(*array.shape)
    dtype, byte_count = tf.string.as_datatype_enum, ctypes.c_size_t(array.size * _TSTRING_SIZE)
    tensor = _call("TF_AllocateTensor", dtype, shape, array.ndim, byte_count)
    for pointer, row in zip(_get_string_pointers(tensor, array.size), array.flat):
        content = row.encode() if isinstance(row, str) else row
        _call("TF_StringInit", pointer)
        _call("TF_StringCopy", pointer, content, ctypes.c_size_t(len(content)))
    return tensor


def _read_string(pointer):
    size = _call("TF_StringGetSize", pointer, return_type=ctypes.c_size_t)
    return ctypes.string_at(_call("TF_StringGetDataPointer", pointer), size).decode()


def _read_tensor(tensor):
    rank = _call("TF_NumDims", tensor, return_type=ctypes.c_int)
    shape = [_call("TF_Dim", tensor, axis, return_type=ctypes.c_int64) for axis in range(rank)]
    dtype = tf.as_dtype(_call("TF_TensorType", tensor, return_type=ctypes.c_int))
    if dtype == tf.string:
        values = np.array([*map(_read_string, _get_string_pointers(tensor, math.prod(shape)))], "O")
    else:
        content = ctypes.string_at(_call("TF_TensorData", tensor), math.prod(shape) * dtype.size)
        values = np.frombuffer(content, dtype.as_numpy_dtype)
    return values.reshape(shape).tolist()


def _read_signatures(export_path):
    serialized = Path(export_path, "saved_model.pb").read_bytes()
    signatures = saved_model_pb2.SavedModel.FromString(serialized).meta_graphs[0].signature_def
    return {name: signature for name, signature in signatures.items() if signature.inputs}


def _read_warmup_requests(export_path):
    """Returns the signature name and the inputs of each warm-up record."""
    path = Path(export_path, WARMUP_FILE)
    records = tf.compat.v1.io.tf_record_iterator(str(path)) if path.exists() else []
    logs = (prediction_log_pb2.PredictionLog.FromString(record).predict_log for record in records)
    return [
        (
            log.request.model_spec.signature_name or "serving_default",
            {key: list(tensor.string_val) for key, tensor in log.request.inputs.items()},
        )
        for log in logs
    ]


def find_rule_violations(export_path):
    """Yields a message for each rule of the stock CPU server that `export_path` violates."""
    yield from (f"unsupported op {name}" for name in find_unsupported_ops(str(export_path)))
    signatures = _read_signatures(export_path)
    for name, signature in signatures.items():
        for key, info in (*signature.inputs.items(), *signature.outputs.items()):
            shape = tf.TensorShape(info.tensor_shape)
            if shape.rank is not None and shape.as_list()[:1] != [None]:
                yield f"{name}/{key}: batching requires a dynamic first dimension"
            if tf.as_dtype(info.dtype) in (tf.float16, tf.bfloat16):
                yield f"{name}/{key}: the REST API cannot serialize 16-bit floats"
            if key.endswith("_bytes"):
                yield f"{name}/{key}: the REST API encodes *_bytes in base64"
    requests = _read_warmup_requests(export_path)
    if not 1 <= len(requests) <= _MAX_WARMUP_RECORDS:
        yield f"{len(requests)} warm-up records, expected 1 to {_MAX_WARMUP_RECORDS}"
    for name, inputs in requests:
        if name not in signatures or set(inputs) != set(signatures[name].inputs):
            yield f"{name}: the warm-up record matches no signature"


class ServedModel:
    """An export that has passed the rules, been loaded and replayed its warm-up requests."""

    def __init__(self, export_path):
        violations = list(find_rule_violations(export_path))
        assert not violations, violations
        self._signatures, self._graph = _read_signatures(export_path), _call("TF_NewGraph")
        self._session = _call_with_status(
            "TF_LoadSessionFromSavedModel",
            *(_call("TF_NewSessionOptions"), None, os.fsencode(export_path)),
            *(ctypes.byref(ctypes.c_char_p(b"serve")), 1, self._graph, None),
        )
        for name, inputs in _read_warmup_requests(export_path):
            self.predict(name, **inputs)

    def _find_graph_outputs(self, tensor_infos, keys):
        outputs = (_GraphOutput * len(keys))()
        for output, key in zip(outputs, keys):
            op_name, index = tensor_infos[key].name.split(":")
            output.operation = _call("TF_GraphOperationByName", self._graph, op_name.encode())
            output.index = int(index)
        return outputs

    def predict(self, signature_name="serving_default", **inputs):
        """Returns each output as a list, after checking that the REST API could serialize it."""
        signature = self._signatures[signature_name]
        output_keys = sorted(signature.outputs)
        feeds = (_Pointer * len(inputs))(*map(_create_string_tensor, inputs.values()))
        fetches = (_Pointer * len(output_keys))()
        _call_with_status(
            "TF_SessionRun",
            *(self._session, None),
            *(self._find_graph_outputs(signature.inputs, inputs), feeds, len(feeds)),
            *(self._find_graph_outputs(signature.outputs, output_keys), fetches, len(fetches)),
            *(None, 0, None),
        )
        outputs = dict(zip(output_keys, map(_read_tensor, fetches)))  # Raises on invalid UTF-8.
        json.dumps(outputs, allow_nan=False)
        row_count = len(next(iter(inputs.values())))
        assert all(len(rows) == row_count for rows in outputs.values()), "expected a row per input"
        return outputs
