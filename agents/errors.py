class WorkerError(Exception):
    """A problem with Redis or the worker's state, worded in one line for the operator. It holds no text."""
