"""Tells functions whether XLA compiles them, where other implementations are faster or required."""

from subchar_tf.core.backend import tf


def is_compiling() -> bool:
    """Returns whether the current trace belongs to a function with `jit_compile`."""
    return tf.__internal__.get_enclosing_xla_context() is not None
