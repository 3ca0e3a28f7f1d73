"""Bundles of format 2: a tiny screen reads every passage, and a skimmer and large readers those it cannot clear."""
