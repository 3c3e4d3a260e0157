"""What one rung of the ladder varies."""

from dataclasses import dataclass
from datetime import date

from assay.ecosystems.python.wishes import Scope


@dataclass(frozen=True)
class Choice:
    python: str
    cutoff: date
    scope: Scope = Scope.TESTS
    pinned: bool = True
    install: bool = True
    modules: frozenset[str] = frozenset()  # seen to be missing
    build_modules: frozenset[str] = frozenset()
    dropped: frozenset[str] = frozenset()

    def __str__(self) -> str:
        notes = [
            f"Python {self.python}",
            f"packages of {self.cutoff}",
            "" if self.scope is Scope.TESTS else self.scope.value,
            "" if self.pinned else "without the project's pins",
            "" if self.install else "project not installed",
            *(f"with {name}" for name in sorted(self.modules | self.build_modules)),
            *(f"without {name}" for name in sorted(self.dropped)),
        ]
        return ", ".join(filter(None, notes))
