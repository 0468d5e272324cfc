"""The error that commands report without a traceback."""


class UserError(Exception):
    """Invalid flags, files or directories. The message states the cause and the fix."""
