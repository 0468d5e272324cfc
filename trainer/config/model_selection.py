"""The flags that select a trained model."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import subchar_tf
from export.settings import declare_checkpoint_setting
from subchar_tf.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ModelSelection(Settings):
    """Model to run."""

    model_dir: str = setting("", "A job directory or an export.", required=True)
    checkpoint: str = declare_checkpoint_setting()
    direction: str = setting("", "Of an unmt model, such as zh-ja. Default: source to target.")

    def load_translator(self, overrides: Mapping[str, Any]) -> "subchar_tf.Translator":
        """Loads the model. `overrides` replaces fields of its `DecodingSettings`."""
        return subchar_tf.Translator.load(
            self.model_dir, checkpoint=self.checkpoint, direction=self.direction, **overrides
        )
