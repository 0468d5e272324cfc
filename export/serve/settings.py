"""The flags of the local server."""

import dataclasses
import re

from subchar_tf.core.errors import UserError
from subchar_tf.core.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ServerSettings(Settings):
    """Server."""

    model_dir: str = setting("", "Job directory, export directory or one version.", required=True)
    model_name: str = setting("translator", "The NAME in /v1/models/NAME.")
    host: str = setting("127.0.0.1", "Address to listen on; 0.0.0.0 accepts remote clients.")
    port: int = setting(8501, "Port to listen on; 0 selects a free port.", maximum=65535)
    threads: int = setting(8, "Maximum concurrent requests.", minimum=1, maximum=256)
    max_request_mib: int = setting(4, "Maximum request size in MiB.", minimum=1, maximum=1024)
    timeout_seconds: int = setting(
        120, "Timeout for a prediction and for an idle connection.", minimum=1, maximum=86_400
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"\w[\w.-]*", self.model_name):
            raise UserError(f"--model_name={self.model_name}: use letters, digits, _, . and -.")
        if not self.host:  # An empty host would bind all interfaces.
            raise UserError("--host is empty. Pass an address, or omit the flag.")

    @property
    def max_request_bytes(self) -> int:
        return self.max_request_mib << 20
