"""TensorFlow, TF.Text and Keras, imported with their start-up logs suppressed.

Every module imports them from here. Set TF_CPP_MIN_LOG_LEVEL=0 to see the logs.
"""

import contextlib
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from subchar_tf.core.cuda import preload_cusolver


@contextlib.contextmanager
def _suppress_startup_logs() -> Iterator[None]:
    # TensorFlow writes some lines to file descriptor 2 before it reads its log level.
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        yield
        return
    sys.stderr.flush()
    saved_stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_stderr, 2)
        os.close(saved_stderr)
    for logger_name in ("tensorflow", "absl"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)


os.environ["KERAS_BACKEND"] = "tensorflow"
# Allocate GPU memory on demand, so that inference can share a GPU with a training job.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
preload_cusolver()
with _suppress_startup_logs():
    import keras
    import tensorflow as tf
    import tensorflow_text as tf_text

__all__ = ["graph_function", "keras", "limit_intra_op_threads", "tf", "tf_text"]


def limit_intra_op_threads() -> None:
    """Runs each op on one thread: decoding ops are too small to parallelize, unlike batches.

    Call it before the first op of the process. An explicit TF_NUM_INTRAOP_THREADS overrides it.
    """
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def graph_function(function: Callable[..., Any], *signature: Any, **options: Any) -> Any:
    """Returns `function` as a `tf.function` with the input `signature` and without AutoGraph."""
    return tf.function(function, input_signature=signature or None, autograph=False, **options)
