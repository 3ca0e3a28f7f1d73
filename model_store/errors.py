class ModelError(Exception):
    """A bundle or training problem, worded in one line for the person who can mend it. It holds no text."""
