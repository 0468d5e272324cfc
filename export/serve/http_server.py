"""The Waitress server, and its limits on connections and request bodies."""

import logging
import socket

import flask
from waitress.server import TcpWSGIServer

from export.serve.settings import ServerSettings

# A body of up to this multiple of --max_request_mib is buffered on disk before the 413 response.
# A client that is disconnected while sending gets a broken pipe instead of the status.
_BODY_BUFFER_FACTOR = 32
# Connections in addition to one per thread. The default total fits macOS's 256 file descriptors.
MAX_WAITING_CONNECTIONS = 200
_OVERFLOW_IDLE_SECONDS = 1


class _Server(TcpWSGIServer):
    def maintenance(self, now: int) -> None:
        """Shortens the idle timeout at the connection limit, where Waitress accepts no client."""
        if self.in_connection_overflow:
            now += self.adj.channel_timeout - _OVERFLOW_IDLE_SECONDS
        super().maintenance(now)


def create_server(
    app: flask.Flask, listener: socket.socket, settings: ServerSettings
) -> TcpWSGIServer:
    """Returns a server for `app` that listens on the bound socket `listener`."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Queuing is expected.
    return _Server(
        app,
        _sock=listener,
        bind_socket=False,
        sockets=[listener],
        threads=settings.threads,
        max_request_body_size=_BODY_BUFFER_FACTOR * settings.max_request_bytes,
        connection_limit=settings.threads + MAX_WAITING_CONNECTIONS,
        channel_timeout=settings.timeout_seconds,
        cleanup_interval=_OVERFLOW_IDLE_SECONDS,
    )
