from streams.errors import MoodstreamError


class CommandError(MoodstreamError):
    """A problem with a setting or a local service."""


class InstallError(CommandError):
    """A local service's program is not on this machine and cannot be fetched."""
