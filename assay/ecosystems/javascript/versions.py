"""The Node of a commit's day."""

import re
from datetime import date

from assay.ecosystems.javascript.halves import table
from assay.ecosystems.javascript.packages import lineage, manifest
from assay.history import Snapshot

OLDEST = 10  # runs nearly all older code, and the scripts in inside/
OLDEST_WITH_REPORTERS = 20  # of `node --test`
PIN_FILES = (".nvmrc", ".node-version")
BOUND = re.compile(r"(>=?|<=?|[~^=]?)\s*v?(\d+)[\w.*-]*")


def major(snapshot: Snapshot, project: str, day: date) -> int:
    """The pinned series, or the one in long-term support that day, as near as `engines` allows."""
    usual = 2 * (day.year - 2013 - (day.month < 11))  # an even series gets long-term support each October
    packages = [manifest(snapshot, folder) for folder in lineage(project)]
    pins = [snapshot.within(folder).text(name) for folder in lineage(project) for name in PIN_FILES]
    pins += [str(table(package, "volta").get("node", "")) for package in packages]
    if pinned := next(filter(None, (re.match(r"\s*v?(\d+)", pin) for pin in pins)), None):
        usual = int(pinned[1]) + int(pinned[1]) % 2
    ranges = [str(table(package, "engines").get("node", "")) for package in packages]
    nearest_first = sorted(range(OLDEST, max(usual, OLDEST) + 6, 2), key=lambda series: abs(series - usual))
    allowed = (series for series in nearest_first if all(_allows(each, series) for each in ranges))
    chosen = next(allowed, nearest_first[0])
    uses_own_runner = snapshot.within(project).mentions("[\"']node:test[\"']", "s")
    return max(chosen, OLDEST_WITH_REPORTERS) if uses_own_runner else chosen


def _allows(declared: str, series: int) -> bool:
    """Whether the last release of a series is in a range."""

    def holds(sign: str, bound: int) -> bool:
        if sign.startswith(">"):
            return series >= bound
        return series <= bound - (sign == "<") if sign.startswith("<") else series == bound

    options = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", declared).split("||")
    return any(all(holds(sign, int(bound)) for sign, bound in BOUND.findall(option)) for option in options)
