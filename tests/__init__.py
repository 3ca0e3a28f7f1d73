"""A regular package, since some installed distributions ship a top-level `tests` that would otherwise win."""
