"""A public benchmark's problems: what an import asks for, what a reader gives, and their git trees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from assay.errors import InputError
from assay.history import ObjectStore
from assay.history.git import encode
from assay.records.benchmark import Benchmark
from assay.records.lock import Lock
from assay.tools.protocol import is_inside_tree

Files = Mapping[str, bytes]  # by path; one that starts with #! is executable

LANGUAGES = ("python", "cpp", "go", "java", "javascript", "rust")
_OTHER_NAMES = {"py": "python", "c++": "cpp", "golang": "go", "js": "javascript", "rs": "rust"}
_TREES = ("base_tree", "test_tree", "solution_tree")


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
    fail_to_pass: tuple[str, ...] = ()  # if empty, the importer runs the reference and the start to see
    function: str | None = None
    flags: tuple[str, ...] = ()
    note: str = ""  # why it is flagged


@dataclass(frozen=True)
class ImportRequest:
    source: str  # a path or a URL
    out: Path
    languages: Sequence[str] = ()  # empty for all
    limit: int | None = None
    sandbox: str = "auto"
    jobs: int | None = None
    timeout: float | None = None
    config: Path | None = None
    force: bool = False
    # For rows in SWE-bench's format.
    repos: Path | None = None
    tasks: Sequence[str] = ()  # empty for all
    retry: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, value in (("limit", self.limit), ("timeout", self.timeout), ("jobs", self.jobs)):
            if value is not None and not 0 < value < float("inf"):
                raise InputError(f"{name} must be a number above 0, not {value}.")
        for name, listed in (("languages", self.languages), ("tasks", self.tasks)):
            if isinstance(listed, str):
                raise InputError(f"Give the {name} as a list.")
        if unknown := [name for name in self.languages if not language_named(name)]:
            raise InputError(f"There is no language {unknown[0]!r}.", f"Choose from {', '.join(LANGUAGES)}.")

    def wanted(self, languages: Sequence[str]) -> list[int]:
        """Given each problem's language, the positions to import. The limit is for each language."""
        asked = list(filter(None, map(language_named, self.languages)))
        if absent := [language for language in asked if language not in languages]:
            present = ", ".join(dict.fromkeys(languages))
            raise InputError(f"{self.source} has no problems in {absent[0]}.", f"It has: {present}.")
        return sorted(
            position
            for language in set(asked or languages)
            for position in [at for at, each in enumerate(languages) if each == language][: self.limit]
        )


@dataclass(frozen=True)
class ProblemSet:
    benchmark: Benchmark
    published: str  # a day, which dates every task; empty when it is not known
    seconds: float  # the time limit of a check, unless the command sets one
    problems: Sequence[Problem]


def language_named(name: str) -> str | None:
    name = name.lower()
    return name if name in LANGUAGES else _OTHER_NAMES.get(name)


def write_trees(store: ObjectStore, problems: Sequence[Problem]) -> Iterator[dict[str, str]]:
    """Each problem becomes three commits, all in one git process. Gives the ids that its task records."""
    stream = b"".join(part for number, each in enumerate(problems) for part in _commits(number, each))
    printed = store.git.run("fast-import", "--quiet", stdin=stream).decode().splitlines()
    commits, trees = printed[0::2], [line.split()[2] for line in printed[1::2]]
    for first in range(0, len(commits), len(_TREES)):
        own = dict(zip(_TREES, trees[first : first + len(_TREES)], strict=True))
        yield {"base_commit": commits[first], "commit": commits[first + 2], **own}


def _commits(number: int, problem: Problem) -> Iterator[bytes]:
    yield b"reset refs/heads/problem\n"
    for mark, files in enumerate((problem.files, problem.tests, problem.solution), len(_TREES) * number + 1):
        yield b"commit refs/heads/problem\nmark :%d\ncommitter Assay <assay@localhost> 0 +0000\n" % mark
        yield _data(encode(problem.name))
        yield from _files(problem, files)
        yield b'\nget-mark :%d\nls :%d ""\n' % (mark, mark)


def _files(problem: Problem, files: Files) -> Iterator[bytes]:
    for path, content in files.items():
        if not is_inside_tree(path):
            raise InputError(f"{problem.name} has a file outside its folder: {path!r}.")
        quoted = b"".join(b"\\%03o" % byte for byte in encode(path))
        yield b'M %s inline "%s"\n' % (b"755" if content.startswith(b"#!") else b"644", quoted)
        yield _data(content)


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
