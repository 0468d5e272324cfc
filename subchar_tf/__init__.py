"""Sub-character translation for Chinese, Japanese and English.

TensorFlow is imported lazily, on the first access to `Translator` or `Translation`.
"""

from typing import TYPE_CHECKING, Any

from subchar_tf.core.errors import UserError
from subchar_tf.decomposition.brace_notation import compose, decompose, explain

if TYPE_CHECKING:
    from subchar_tf.translator import Translation, Translator

__version__ = "0.1.0"
__all__ = ["Translation", "Translator", "UserError", "compose", "decompose", "explain"]


def __getattr__(name: str) -> Any:
    if name in ("Translation", "Translator"):
        from subchar_tf import translator

        return getattr(translator, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
