"""Running many jobs at once."""

from assay.jobs.once import Once
from assay.jobs.pool import Pool, open_pool
from assay.jobs.retry import retrying
from assay.jobs.team import Team, together_then_alone

__all__ = ["Once", "Pool", "Team", "open_pool", "retrying", "together_then_alone"]
