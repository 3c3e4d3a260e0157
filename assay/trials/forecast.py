"""What a run would do and what it could show, known before any money is spent."""

from dataclasses import dataclass
from math import comb

from assay.stats.paired import mcnemar
from assay.stats.proportions import ALPHA, wilson


@dataclass(frozen=True)
class Lead:
    """By how many tasks one tool must lead another in pass^n to be named the winner."""

    at_best: int  # over a rival that solves nothing
    mid_range: int  # where both solve about half


def smallest_lead(tasks: int, tools: int) -> Lead | None:
    """Assumes that the leader loses no task that the rival wins. None if even a clean sweep shows nothing."""
    pairs = max(comb(tools, 2), 1)

    def separates(rival: int, lead: int) -> bool:
        disjoint = wilson(rival + lead, tasks).lies_above(wilson(rival, tasks))
        return disjoint and mcnemar(lead, 0) * pairs <= ALPHA

    leads = range(1, tasks + 1)
    at_best = next((lead for lead in leads if separates(0, lead)), None)
    if at_best is None:
        return None
    return Lead(at_best, next((lead for lead in leads if separates((tasks - lead) // 2, lead)), tasks))
