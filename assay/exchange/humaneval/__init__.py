"""HumanEval, HumanEval+ and HumanEval-X: a function to complete, and a hidden test of it."""

from collections.abc import Sequence

from assay.ecosystems.base import Provisioner, Step
from assay.errors import InputError, NetworkError
from assay.exchange.humaneval.entries import FunctionEntry, read_entries
from assay.exchange.humaneval.harnesses import HARNESSES, TEST_ID
from assay.exchange.humaneval.source import BUILTIN, read_source
from assay.exchange.problems import ImportRequest, Problem, ProblemSet
from assay.records.benchmark import UNPINNED_TOOLCHAIN, Benchmark, RunProtocol
from assay.records.lock import Lock
from assay.toolchains import host_platform
from assay.tools.completions import completed
from assay.workers.context import WorkerContext

PROBLEMS = 164  # in each language
SECONDS = 30
_PROTOCOL = RunProtocol(n=1, tests="hidden", attempts=1)
_PUBLISHED = {"HumanEval": "2021-07-07", "HumanEval+": "2023-05-02", "HumanEval-X": "2022-09-30"}
_STATEMENT = """\
Complete the function `{function}` in {file}, which is shown below. Keep its name and its signature.
Either edit that file, or reply with the code. Tests will call the function.

````{language}
{start}
````
"""


def read_humaneval(request: ImportRequest, context: WorkerContext) -> ProblemSet:
    entries = read_entries(read_source(request.source, context.cache))
    if not entries:
        raise InputError(f"{request.source} holds no problems.")
    chosen = [entries[position] for position in request.wanted([entry.language for entry in entries])]
    locks = {
        language: _lock(language, context.environments, request.source == BUILTIN)
        for language in {entry.language for entry in chosen}
    }
    family = _family(entries)
    name, size = family or _own_name(entries[0]), PROBLEMS if family else len(entries)
    if family == "HumanEval-X" and len(locks) == 1:
        name += f" {HARNESSES[chosen[0].language].title}"
    elif family == "HumanEval-X":
        size *= len(HARNESSES)
    return ProblemSet(
        Benchmark(name=name, size=size, protocol=_PROTOCOL, public=bool(family) or request.source == BUILTIN),
        _PUBLISHED.get(family or "", ""),
        SECONDS,
        [_problem(entry, locks[entry.language]) for entry in chosen],
    )


def _lock(language: str, provisioner: Provisioner, is_example: bool) -> Lock:
    """The examples are there to be tried offline, so they can make do with the system's own Python."""
    try:
        return HARNESSES[language].lock(provisioner)
    except NetworkError:
        bare = Lock(ecosystem="custom", platform=host_platform())
        if is_example and provisioner.ask(Step("python3 -V"), bare, online=False).succeeded:
            return bare
        raise


def _family(entries: Sequence[FunctionEntry]) -> str | None:
    """None for other problems in the same format, whose score must not pass for HumanEval's."""
    ids = [entry.name.partition("/") for entry in entries]
    if not all(number.isdecimal() and int(number) < PROBLEMS for _, _, number in ids):
        return None
    if all(entry.multilingual for entry in entries):
        return "HumanEval-X"
    if all(prefix == "HumanEval" for prefix, _, _ in ids):
        return "HumanEval+" if any("def assertion(" in entry.test for entry in entries) else "HumanEval"
    return None


def _own_name(first: FunctionEntry) -> str:
    prefix, slash, _ = first.name.partition("/")
    return f"{prefix if slash and prefix != 'HumanEval' else 'Problems'} in HumanEval format"


def _problem(entry: FunctionEntry, lock: Lock) -> Problem:
    harness = HARNESSES[entry.language]
    solution = completed(entry.start, entry.language, entry.function, entry.reference)
    return Problem(
        name=entry.name,
        language=entry.language,
        statement=_STATEMENT.format(
            function=entry.function, file=harness.file, language=entry.language, start=entry.start.strip("\n")
        ),
        files=_encoded({harness.file: entry.start}),
        tests=_encoded(harness.files(entry)),
        solution=_encoded({harness.file: solution}),
        editable=(harness.file,),
        lock=lock,
        command=". ./check.sh",
        report_format="events",
        fail_to_pass=(TEST_ID,),
        function=entry.function,
        flags=() if lock.toolchain else (UNPINNED_TOOLCHAIN,),
    )


def _encoded(texts: dict[str, str]) -> dict[str, bytes]:
    return {path: text.encode(errors="replace") for path, text in texts.items()}
