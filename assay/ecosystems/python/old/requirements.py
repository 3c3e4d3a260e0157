"""A request, as an old pip takes it: one line for each name, and a pytest that Assay's runner can drive."""

from collections.abc import Collection, Iterable

from packaging.specifiers import SpecifierSet

from assay.ecosystems.python.origins import Dependency, name_of

# pytest 3.0 was the first to take the runner's options. Its plugins have to be of the same day.
FLOORS = dict.fromkeys(("pytest", "pytest-*", "py"), "2017-04-22")
_LATER_PYTESTS = [
    f"{major}.{minor}.{patch}" for major in (3, 4, 5, 6) for minor in range(11) for patch in range(12)
]


def merged(lines: Iterable[str], python: str, excluded: Collection[str]) -> list[str]:
    by_name: dict[str, Dependency] = {}
    for line in (each for each in map(Dependency, lines) if each.applies(python)):
        whole = by_name.setdefault(name_of(line), Dependency(name_of(line)))
        whole.extras |= line.extras
        whole.specifier &= line.specifier
    if (pytest := by_name.get("pytest")) and not any(pytest.specifier.filter(_LATER_PYTESTS)):
        pytest.specifier = SpecifierSet()
    return [str(each) for name, each in sorted(by_name.items()) if name not in excluded]
