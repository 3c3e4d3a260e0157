"""The groups by which both reports break their results down: directory, size and date."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from math import inf
from typing import TypeVar

from assay.records.task import Size

Item = TypeVar("Item")

MOST_DIRECTORIES = 10
MOST_PERIODS = 16
ROOT_DIRECTORY = "(top level)"
UNDATED = "undated"
SIZES = {
    "up to 5 lines": 5,
    "6 to 20 lines": 20,
    "21 to 50 lines": 50,
    "51 to 200 lines": 200,
    "over 200 lines": inf,
}
_MONTHS_IN_A_PERIOD = (1, 3, 6, 12, 24, 60, 120, 1200, 12000, 24000)


def by_directory(
    items: Sequence[Item], directory_of: Callable[[Item], str | None], most: int = MOST_DIRECTORIES
) -> dict[str, list[Item]]:
    """The largest first, with the long tail folded into one group."""
    groups = defaultdict(list)
    for item in items:
        groups[directory_label(directory_of(item))].append(item)
    return with_tail_folded(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])), most)


def directory_label(directory: str | None) -> str:
    return directory if directory and directory != "." else ROOT_DIRECTORY


def with_tail_folded(
    ranked: Sequence[tuple[str, list[Item]]], most: int = MOST_DIRECTORIES
) -> dict[str, list[Item]]:
    if len(ranked) <= most:
        return dict(ranked)
    head, tail = ranked[: most - 1], ranked[most - 1 :]
    return dict(head) | {f"({len(tail):,} others)": [item for _, group in tail for item in group]}


def by_size(items: Sequence[Item], size_of: Callable[[Item], Size | None]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {label: [] for label in (*SIZES, "not measured")}
    for item in items:
        size = size_of(item)
        groups[size_label(size.lines) if size else "not measured"].append(item)
    return {label: group for label, group in groups.items() if group}


def size_label(lines: int) -> str:
    return next(label for label, most in SIZES.items() if lines <= most)


def by_period(
    items: Sequence[Item], date_of: Callable[[Item], str], most: int = MOST_PERIODS
) -> dict[str, list[Item]]:
    """Oldest first, in the shortest periods of which `most` suffice. Empty periods stay, as time passed."""
    days = [day_of(date_of(item)) for item in items]
    labels = _period_labels({day for day in days if day}, most)
    groups: dict[str, list[Item]] = {label: [] for _, label in sorted(labels.items())}
    for item, day in zip(items, days, strict=True):
        groups.setdefault(labels[day] if day else UNDATED, []).append(item)
    return groups


def around(items: Sequence[Item], date_of: Callable[[Item], str], cutoff: date) -> dict[str, list[Item]]:
    before, after = f"up to {cutoff}", f"after {cutoff}"
    groups: dict[str, list[Item]] = {before: [], after: []}
    for item in items:
        day = day_of(date_of(item))
        groups.setdefault(UNDATED if day is None else before if day <= cutoff else after, []).append(item)
    return groups


def day_of(timestamp: str) -> date | None:
    """An imported task may have no date."""
    try:
        return date.fromisoformat(timestamp[:10])
    except ValueError:
        return None


def _period_labels(days: set[date], most: int) -> dict[date, str]:
    """A label for each of `days`, and for some day of every period between them."""
    if not days:
        return {}
    first, last = min(days), max(days)
    if (_monday(last) - _monday(first)).days // 7 < most:
        mondays = map(date.fromordinal, range(_monday(first).toordinal(), last.toordinal() + 1, 7))
        return {day: "{} W{:02}".format(*day.isocalendar()) for day in days.union(mondays)}
    start, end = _month(first), _month(last)
    length = next(months for months in _MONTHS_IN_A_PERIOD if end // months - start // months < most)
    firsts = (date(month // 12, month % 12 + 1, 1) for month in range(start, end + 1, length))
    return {day: _label(_month(day) // length * length, length) for day in days.union(firsts)}


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _month(day: date) -> int:
    return day.year * 12 + day.month - 1


def _label(start: int, length: int) -> str:
    year, month = divmod(start, 12)
    if length > 12:
        return f"{year} to {year + length // 12 - 1}"
    part = {1: f"-{month + 1:02}", 3: f" Q{month // 3 + 1}", 6: f" H{month // 6 + 1}", 12: ""}[length]
    return f"{year}{part}"
