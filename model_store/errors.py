from streams.errors import MoodstreamError


class ModelError(MoodstreamError):
    """A problem with a bundle or with training."""
