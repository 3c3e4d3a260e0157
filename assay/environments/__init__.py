"""Building, caching and rebuilding pinned environments."""

from assay.environments.builder import Environment, Environments, step_job

__all__ = ["Environment", "Environments", "step_job"]
