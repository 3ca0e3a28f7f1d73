from streams.errors import MoodstreamError


class WorkerError(MoodstreamError):
    """A problem with Redis or with a worker's state."""
