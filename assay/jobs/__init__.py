"""Running many jobs at once."""

from assay.jobs.pool import Pool, open_pool
from assay.jobs.retry import retrying

__all__ = ["Pool", "open_pool", "retrying"]
