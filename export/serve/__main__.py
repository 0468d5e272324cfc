"""Serves an export with TF Serving's REST API and a demo page, and prints its URL.

python -m export.serve --model_dir=runs/ja-zh [--port=8501]

This server is for development. Use TF Serving in production.
"""

import socket

from export.serve.settings import ServerSettings
from subchar_tf.core import cli
from subchar_tf.core.console import log_message
from subchar_tf.core.errors import UserError


def _bind_socket(host: str, port: int) -> socket.socket:
    """Binds `port` without listening, so that a conflict is reported before the model loads."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
        ) from None
    return listener


def main(flags: cli.Flags) -> None:
    settings = ServerSettings.from_flags(flags)
    with _bind_socket(settings.host, settings.port) as listener:
        from export.serve.app import create_app
        from export.serve.http_server import create_server
        from export.serve.servable import Servable
        from subchar_tf.core.backend import limit_intra_op_threads

        limit_intra_op_threads()
        servable = Servable(settings.model_dir, settings.threads)
        log_message(f"Warming up {servable.path}")
        servable.warm_up()
        server = create_server(create_app(servable, settings), listener, settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        print(f"Serving {servable.path} at http://{host}:{listener.getsockname()[1]}/", flush=True)
        server.run()


if __name__ == "__main__":
    cli.run_command(main, __doc__, ServerSettings)
