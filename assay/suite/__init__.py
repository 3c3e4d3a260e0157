"""The files of a suite and of a run."""

from assay.suite.reading import Suite, load_suite

__all__ = ["Suite", "load_suite"]
