"""One repository may hold many languages: what its test half is, and who runs the tests of a change."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.file_kinds import OTHER_MANIFESTS, is_data, language
from assay.ecosystems.paths import nearest
from assay.history import Snapshot
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason


class Route(NamedTuple):
    ecosystem: str  # or the language that none runs
    project: str
    tests: SelectedTests | Failure


def test_half(tip: Snapshot) -> Protected:
    """Of all ecosystems, as a language that the tip lacks may be in its past."""
    parts = [ecosystem.protected(tip) for ecosystem in ECOSYSTEMS.values()]
    return Protected(
        paths=tuple(path for part in parts for path in part.paths),
        sections={name: sections for part in parts for name, sections in part.sections.items()},
        mixed={pattern: name for part in parts for pattern, name in part.mixed.items()},
    )


def routes(change: ChangeView, everything: bool) -> list[Route]:
    """At least one, the likeliest first."""
    found = _routes(change, everything)
    widened = [
        route._replace(tests=replace(tests, selection=tuple(sorted((*tests.selection, *tests.reserve)))))
        for route in found
        if isinstance(tests := route.tests, SelectedTests) and tests.reserve
    ]
    return found + widened


def _routes(change: ChangeView, everything: bool) -> list[Route]:
    def plan(names: Iterable[str]) -> list[Route]:
        return [_route(name, change, everything) for name in names]

    if change.settings.ecosystem:
        return plan([change.settings.ecosystem])
    in_tests, in_fix = (
        _ecosystems_of(_own_tests(change, change.test_paths)),
        _ecosystems_of(change.source_paths),
    )
    in_both = plan(name for name in in_tests if name in in_fix)
    # Python tests of a C extension, say. But such files may be only the data of another language's tests.
    across = plan(name for name in in_tests if name not in in_fix)
    if runnable := _runnable(in_both + across):
        return runnable + [route for route in in_both if _is_gap(route)]
    if gaps := [*filter(_is_gap, in_both), *_foreign(change, in_both_halves=True)]:
        return gaps[:1]
    # Only helpers or data changed, so the tests are in the fix's language, or in the repository's.
    usual = _ecosystems_of(_own_tests(change, filter(change.is_test, change.commit.files)))[:1]
    others = plan(name for name in dict.fromkeys((*in_fix, *usual)) if name not in in_tests)
    tried = in_both + others + across
    ranked = [*_runnable(others), *_foreign(change, in_both_halves=False), *tried]
    return ranked[:1] or [Route("", "", _unused(change))]


def other_routes(change: ChangeView, graded: CheckPlan) -> Iterator[tuple[Route, ChangeView]]:
    """The projects, languages and runners whose tests the change touched, besides the one that is graded.

    Each comes with the part of the change that is its own.
    """
    done = {posixpath.normpath(posixpath.join(graded.project, path)) for path in graded.selection}
    left = [path for path in _own_tests(change, change.test_paths) if path not in done]
    graded_in = _ecosystems_of(done)
    for name in _ecosystems_of((*left, *change.source_paths)):
        ecosystem = ECOSYSTEMS[name]
        paths = [path for path in left if ecosystem.is_code(path) or is_data(path)]
        while paths:
            part = replace(change, test_paths=tuple(paths))
            tests = ecosystem.selection.select(part, everything=False)
            if isinstance(tests, Failure):
                if any(map(ecosystem.is_code, paths)):
                    yield Route(name, "", tests), part
                break
            selected = {posixpath.normpath(posixpath.join(tests.project, path)) for path in tests.selection}
            # In the graded project, helpers and data have had their say. A file for another runner has not.
            is_graded = name in graded_in and tests.project == graded.project and selected.isdisjoint(paths)
            if selected - done and not is_graded:
                yield Route(name, tests.project, tests), part
            done |= selected
            rest = [path for path in paths if path not in done]
            others = [path for path in rest if ecosystem.selection.owner(part, path) != tests.project]
            paths = next((each for each in (rest, others) if len(each) < len(paths)), [])
    yield from ((route, change) for route in _foreign(replace(change, test_paths=tuple(left)), True))


def _ecosystems_of(paths: Iterable[str]) -> list[str]:
    """The ecosystems that these files are written for, the one with most files first."""
    counts = Counter(name for path in paths for name, each in ECOSYSTEMS.items() if each.is_code(path))
    return [name for name, _ in counts.most_common()]


def _own_tests(change: ChangeView, paths: Iterable[str]) -> list[str]:
    ecosystems = ECOSYSTEMS.values()
    return [path for path in paths if not any(each.is_framework(change.commit, path) for each in ecosystems)]


def _route(name: str, change: ChangeView, everything: bool) -> Route:
    tests = ECOSYSTEMS[name].selection.select(change, everything)
    if isinstance(tests, Failure):
        return Route(name, _folder(change), tests)
    return Route(name, tests.project, tests if tests.selection else _unused(change))


def _runnable(planned: list[Route]) -> list[Route]:
    return [route for route in planned if isinstance(route.tests, SelectedTests)]


def _is_gap(route: Route) -> bool:
    return isinstance(route.tests, Failure) and route.tests.reason is Reason.UNSUPPORTED_LANGUAGE


def _foreign(change: ChangeView, in_both_halves: bool) -> list[Route]:
    in_tests, in_fix = (
        Counter(filter(None, (language(path) for path in paths if not _ecosystems_of([path]))))
        for paths in (_own_tests(change, change.test_paths), change.source_paths)
    )
    return [
        Route(name, _folder(change), Failure(Reason.UNSUPPORTED_LANGUAGE, name))
        for name, _ in (in_tests & in_fix if in_both_halves else in_tests + in_fix).most_common(1)
    ]


def _folder(change: ChangeView) -> str:
    found = (nearest(change.commit.files, path, *OTHER_MANIFESTS) for path in change.source_paths)
    return next(filter(None, found), "")


def _unused(change: ChangeView) -> Failure:
    return Failure(
        Reason.NO_TESTS_EXECUTED, "no test uses the changed files", "\n".join(change.test_paths[:20])
    )
