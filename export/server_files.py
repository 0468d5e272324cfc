"""The files that only TF Serving reads: its configuration, and each version's warm-up requests."""

from collections.abc import Mapping, Sequence
from typing import Any

from subchar_tf.core import files
from subchar_tf.core.backend import tf
from subchar_tf.job.export_layout import ASSETS_EXTRA

MAX_REQUEST_ROWS = 10_000
CONTAINER_EXPORT_DIR = "/models/translator"  # Where the server's container mounts the export.
WARMUP_FILE = files.join(ASSETS_EXTRA, "tf_serving_warmup_requests")

_CONFIG_FILES = {
    "models.config": f"""\
# For --model_config_file. The latest version under base_path is served.
model_config_list {{
  config {{
    name: "translator"
    base_path: "{CONTAINER_EXPORT_DIR}"
    model_platform: "tensorflow"
  }}
}}
""",
    "batching.config": f"""\
# For --enable_batching --batching_parameters_file. Sizes are in rows.
# The maximum request size. Requests are split or merged into execution batches.
max_batch_size {{ value: {MAX_REQUEST_ROWS} }}
enable_large_batch_splitting {{ value: true }}
max_execution_batch_size {{ value: 64 }}
batch_timeout_micros {{ value: 2000 }}
# Must be at least max_batch_size / max_execution_batch_size.
max_enqueued_batches {{ value: 1000 }}
""",
}


def write_server_files(export_dir: str) -> None:
    """Writes the files that `export_dir` lacks. Existing ones may hold the user's changes."""
    for name, content in _CONFIG_FILES.items():
        if not files.path_exists(path := files.join(export_dir, name)):
            files.write_file(path, content)


def write_warmup_requests(path: str, signatures: Mapping[str, Any], samples: Sequence[str]) -> None:
    """Adds one request per signature to the export at `path`, to optimize its graph on load."""
    from tensorflow_serving.apis import prediction_log_pb2  # Must follow the import of `backend`.

    with tf.io.TFRecordWriter(files.join(path, WARMUP_FILE)) as writer:
        for name, function in signatures.items():
            record = prediction_log_pb2.PredictionLog()
            request = record.predict_log.request
            request.model_spec.signature_name = name
            rows = list(samples if name == "serving_default" else samples[:2])
            for spec in function.input_signature:
                request.inputs[spec.name].CopyFrom(tf.make_tensor_proto(rows, tf.string))
            writer.write(record.SerializeToString())
