"""What the reader of a public benchmark is given, and what it hands to the importer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from assay.cache import Cache
from assay.ecosystems.base import Provisioner
from assay.errors import InputError
from assay.records.benchmark import Benchmark
from assay.records.lock import Lock

Files = Mapping[str, bytes]  # by path; one that starts with #! is executable

LANGUAGES = ("python", "cpp", "go", "java", "javascript", "rust")
_OTHER_NAMES = {"py": "python", "c++": "cpp", "golang": "go", "js": "javascript", "rs": "rust"}


@dataclass(frozen=True)
class Graded:
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...] = ()


@dataclass(frozen=True)
class Problem:
    name: str  # the benchmark's own id; the task's is made from it
    language: str
    statement: str
    files: Files  # what a tool starts from
    tests: Files  # laid over them for each check
    solution: Files  # the reference, laid over both
    editable: tuple[str, ...]  # every other path is put back before a check
    lock: Lock
    command: str
    report_format: str
    project: str = ""  # the folder that the command runs in
    installs: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()  # the command's arguments
    variables: Mapping[str, str] = field(default_factory=dict)
    graded: Graded | None = None  # None has the importer run the reference and the start, and see
    function: str | None = None
    flags: tuple[str, ...] = ()
    note: str = ""  # why it is flagged


@dataclass(frozen=True)
class Order:
    source: str  # a path or a URL
    languages: tuple[str, ...]  # out of LANGUAGES; empty for all
    limit: int | None
    cache: Cache
    provisioner: Provisioner

    def wanted(self, languages: Sequence[str]) -> list[int]:
        """Given each problem's language, the positions to import. The limit is for each language."""
        if absent := [language for language in self.languages if language not in languages]:
            present = ", ".join(dict.fromkeys(languages))
            raise InputError(f"{self.source} has no problems in {absent[0]}.", f"It has: {present}.")
        return sorted(
            position
            for language in set(self.languages or languages)
            for position in [at for at, each in enumerate(languages) if each == language][: self.limit]
        )


@dataclass(frozen=True)
class Collection:
    benchmark: Benchmark
    published: str  # a day, which dates every task; empty when it is not known
    seconds: float  # the time limit of a check, unless the command sets one
    problems: Sequence[Problem]


Reader = Callable[[Order], Collection]


def language_named(name: str) -> str | None:
    name = name.lower()
    return name if name in LANGUAGES else _OTHER_NAMES.get(name)
