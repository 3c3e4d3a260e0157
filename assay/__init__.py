"""Assay mines a benchmark from a git history and measures coding tools on it."""
