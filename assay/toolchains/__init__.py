"""Interpreters, compilers and other programs, from conda-forge, with no root needed."""

from assay.toolchains.conda import UnavailableError, host_platform, install, solve

__all__ = ["UnavailableError", "host_platform", "install", "solve"]
