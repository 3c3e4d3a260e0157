"""Which tests a task grades. Pure: reports in, sets out."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from assay.ecosystems.report import Report, Status
from assay.records.task import RedBy

DATE_FORMS = (
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y/%m/%d",
    "%Y_%m_%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%b %d, %Y",
)
NEAR_DAYS = (-7, -1, 0, 1, 7)


@dataclass(frozen=True)
class GradedTests:
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    excluded: tuple[str, ...]
    red_by: RedBy


def find_graded_tests(
    reds: Sequence[Report], greens: Sequence[Report], today: date, known: Collection[str] = ()
) -> GradedTests:
    """`known` ids were graded on another day, so a date in one of them is not the clock's."""
    seen = {test for report in (*reds, *greens) for test in report.statuses}
    varied = {
        test
        for test in seen
        for side in (reds, greens)
        if len({report.statuses.get(test) for report in side}) > 1
    }
    # Runs that are seconds apart cannot show that an id changes with the calendar.
    days = [today + timedelta(days=offset) for offset in NEAR_DAYS]
    spelt = [
        form
        for day in days
        for form in (*map(day.strftime, DATE_FORMS), f"{day.year}, {day.month}, {day.day}")
    ]
    dated = re.compile("|".join(map(re.escape, spelt)))
    varied |= {test for test in seen if dated.search(test) and test not in known}
    passing = set.intersection(*(green.having(Status.PASSED) for green in greens)) - varied
    targets = {test for test in passing if all(red.is_red(test) for red in reds)}
    steady = passing.intersection(*(red.having(Status.PASSED) for red in reds))
    red_by: RedBy = "load" if any(map(reds[0].unloadable, targets)) else "assertion"
    return GradedTests(tuple(sorted(targets)), tuple(sorted(steady)), tuple(sorted(varied)), red_by)
