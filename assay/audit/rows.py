"""Which test id stands for which row of a table. Runners name a row by its values, or by its number."""

import re
from collections import defaultdict
from collections.abc import Sequence

_PART = re.compile(r"-?\d+(?:\.\d+)?|[^\W\d_]+")
_DASH = re.compile(r"(?<=[^-\[ ])-")  # between two values, and so no minus sign
_LAST_NUMBER = re.compile(r"(\d+)\D*$")


def ids_of_rows(rows: Sequence[Sequence[str]], ids: Sequence[str], name: str) -> list[list[str]]:
    """For each row, given as its literals, the ids that stand for it. Nothing, if that cannot be told."""
    title = set(_parts(name))
    labels = {each: each.partition(name)[2] if name in each else each.partition("::")[2] for each in ids}
    labels = {each: label for each, label in labels.items() if label}
    return _by_values(rows, labels, title) or _by_numbers(len(rows), labels)


def _by_values(rows: Sequence[Sequence[str]], labels: dict[str, str], title: set[str]) -> list[list[str]]:
    """An id is that of the one row which has most of its words, and of several such, fewest others."""
    parts = [set(_parts(" ".join(row))) - title for row in rows]
    holders: dict[str, list[int]] = defaultdict(list)
    for number, row in enumerate(parts):
        for part in row:
            holders[part].append(number)
    found: list[list[str]] = [[] for _ in rows]
    for test, label in labels.items():
        said = set(_parts(label)) & holders.keys()
        rarest = min((holders[part] for part in said), key=len, default=[])
        fitting = sorted((len(parts[number]), number) for number in rarest if said <= parts[number])
        if not fitting or (len(fitting) > 1 and fitting[0][0] == fitting[1][0]):
            return []
        found[fitting[0][1]].append(test)
    is_even = len({len(each) for each in found if each}) == 1  # two ids for one row, and one for the next
    return found if is_even else []


def _by_numbers(count: int, labels: dict[str, str]) -> list[list[str]]:
    numbered = {
        int(found[1]): test for test, label in labels.items() if (found := _LAST_NUMBER.search(label))
    }
    order = sorted(numbered)
    is_whole = len(labels) == count and order in (list(range(count)), list(range(1, count + 1)))
    return [[numbered[number]] for number in order] if is_whole else []


def _parts(text: str) -> list[str]:
    return _PART.findall(_DASH.sub(" ", text))
