"""Adapting a bundle to new labels: small corrections to its scores, with everything else left as it was."""
