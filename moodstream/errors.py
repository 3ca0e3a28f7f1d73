class CommandError(Exception):
    """A problem with a setting or a local service, worded in one line that says what to do."""
