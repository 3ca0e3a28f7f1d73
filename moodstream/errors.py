class CommandError(Exception):
    """A problem with a setting or a local service, worded in one line that says what to do."""


class InstallError(CommandError):
    """A local service's program is not on this machine and cannot be fetched."""
