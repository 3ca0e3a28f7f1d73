"""Bundles of format 2: a tiny screen reads every passage, and large readers read those that it cannot clear."""
