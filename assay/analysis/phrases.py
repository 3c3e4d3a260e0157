"""Words that the verdict and the pages share."""

from collections.abc import Sequence
from math import ceil

from assay.stats.proportions import ALPHA


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else "".join(names)


def percent(share: float, exact: bool = False) -> str:
    """Rounding never turns some into none, or most into all. `exact` gives none and all a decimal too."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) and not exact else f"{share:.1%}"


def points(bound: float) -> str:
    """Rounded up, so that a bound stays one."""
    return counted(ceil(round(bound * 100, 6)), "point")


def dollars(amount: float) -> str:
    """A small cost is never rounded to nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def round_dollars(amount: float) -> str:
    """For a bill, whose cents are noise."""
    return dollars(amount) if amount < 10 else f"${amount:,.0f}"


def p_value(p: float) -> str:
    """Never rounded down on to the threshold, where it would read as significant."""
    if p < 0.001:
        return "< 0.001"
    return f"{ALPHA + 0.001 if ALPHA < p < ALPHA + 0.001 else p:.3f}"


def adjusted_p(p: float) -> str:
    shown = p_value(p)
    return f"adjusted p {shown}" if shown.startswith("<") else f"adjusted p = {shown}"
