class StreamError(Exception):
    """A file, record or broker problem, worded in one line for the person who can mend it. It holds no text."""
