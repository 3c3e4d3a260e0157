"""The values that pass between an ecosystem and the core, and the places in a sandbox that they share."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Protocol

from assay.config import EnvironmentSettings
from assay.ecosystems.needs import Need
from assay.history import Snapshot
from assay.history.search import HistorySearch
from assay.records.lock import CondaPackage, Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT, STATE

TOOLCHAIN = "/opt/assay/toolchain"
ENVIRONMENT = "/opt/assay/env"  # what the environment's build left in STATE
HELPERS = "/opt/assay/helpers"  # programs that build environments, and are no part of them
SCRIPTS = f"{STATE}/scripts"  # where a step's files go; it is on the PATH
PRODUCTS = f"{OUT}/products"  # an install step lists what it made here: NUL-separated paths from /
ONLY_THIS_TREE = f"{STATE}/only-this-tree"  # a product that forbids reusing the others
WARM = f"{STATE}/warm"  # a compiler's cache, which one compiling step hands to the next
DOWNLOADS = "/tmp/downloads"  # for a package manager's cache, which ends with its step
# Variables of a check whose tests would outrun its limit. A runner that knows them fails a test that takes
# more seconds, with the message OVERRAN, and leaves out the slow tests, whose ids are one a line.
TEST_SECONDS, SLOW_TESTS = "ASSAY_TEST_SECONDS", "ASSAY_SLOW_TESTS"
OVERRAN = "The test was stopped at its time limit."
OUTCOMES_ONLY = "ASSAY_OUTCOMES_ONLY"  # set for a check whose messages nobody reads, so they may be plain
BYTE_CODE = "byte-code"  # a file that a check may be given in STATE, and may leave in OUT
RELAY_PORT = 18472  # on an online step's loopback: its proxy, and its only way out


@dataclass(frozen=True)
class Index:
    """A source of packages that the project's own files name."""

    url: str
    name: str = ""  # by which the user's settings may hold its login
    sole: bool = True  # its packages are to come from nowhere else; not so one of a list that is searched


def replacement(url: str, replaced: Mapping[str, str]) -> str:
    """An index's address after the user's `replace_indexes`. An empty one stands for their own index."""
    return {old.rstrip("/"): new for old, new in replaced.items()}.get(url.rstrip("/"), url)


@dataclass(frozen=True)
class Step:
    """A shell script, with the files that it needs."""

    script: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    helpers: tuple[str, ...] = ()  # conda specs
    reuse_key: str = ""  # install steps only: trees with one key get the same products
    # Install steps only. Its products serve just this tree, and WARM starts as another tree's build left it,
    # older or newer. So what is reused from there must be keyed by content, never by a file's time.
    compiles: bool = False
    warm_fits_any_packages: bool = False  # its keys cover the dependencies too, so other locks may share it
    builds_native_code: bool = False  # install steps only: it gets a compiler's time and room, and no WARM
    # The rest is for online steps.
    indexes: tuple[Index, ...] = ()
    stored: tuple[str, ...] = ()  # SHA-256 hashes; those files that the relay has kept are in SCRIPTS/stored
    # It may PUT /shared/KEY at the relay for other steps to GET, until it POSTs /seal. It must do that before
    # any code of the project or of a package runs.
    shares: bool = False


@dataclass(frozen=True)
class ByteCodeSteps:
    """For a language that compiles as its tests run. They must go by a file's content, and never fail."""

    lay: str  # puts what BYTE_CODE holds into the work tree
    gather: str  # makes a new one after the tests; it has no variables, and prints nothing
    files: Mapping[str, bytes]  # put in STATE


@dataclass(frozen=True)
class Failure:
    """An environment that could not be had. It says nothing about the commit."""

    reason: Reason
    detail: str
    log: str = ""


@dataclass(frozen=True)
class StepResult:
    succeeded: bool
    log: str
    files: Mapping[str, bytes]  # what the step left in OUT


class Provisioner(Protocol):
    """What an ecosystem may use while it works out a lock."""

    def toolchain(self, specs: Sequence[str]) -> tuple[CondaPackage, ...] | Failure: ...

    def ask(self, step: Step, lock: Lock, snapshot: Snapshot | None = None, *, online: bool) -> StepResult:
        """Run a step with the lock's toolchain, in a copy of the snapshot; online, through the relay."""

    def remember(self, key: str, work: Callable[[], bytes | Failure]) -> bytes | Failure:
        """`work`, done once for each key. A failure is forgotten when the command ends."""


@dataclass(frozen=True, eq=False)  # hashed by identity, so that it can key a cache
class ChangeView:
    """A change, as an ecosystem sees it."""

    parent: Snapshot
    commit: Snapshot
    date: str
    message: str
    version: str | None  # from the nearest tag
    test_paths: tuple[str, ...]  # changed; a source file is among them if the tests inside it changed
    source_paths: tuple[str, ...]
    source_lines: tuple[str, ...]  # added or removed
    is_test: Callable[[str], bool]
    settings: EnvironmentSettings
    history: HistorySearch | None = None  # of all that the mine walks


@dataclass(frozen=True)
class SelectedTests:
    """Which tests to run for a change, and how. Paths are relative to the project."""

    project: str
    selection: tuple[str, ...]  # files; the command gets them as "$@"
    control: tuple[str, ...]  # to run on the untouched parent
    command: str
    report_format: str
    edited: Callable[[str], bool]  # whether the change wrote or altered the test with this id
    reserve: tuple[str, ...] = ()  # files to add if the selection gives no task
    changed: tuple[str, ...] = ()  # of the selection. They will do, if all of it takes too long


class FailureStage(IntEnum):
    """How far an attempt got, least first."""

    UNRESOLVED = 1
    UNBUILT = 2
    UNINSTALLED = 3
    LACKING = 4
    BROKEN = 5  # the control fails too
    FAILING = 6
    SKIPPING = 7
    PASSING = 8  # without the fix


@dataclass(frozen=True)
class EnvironmentProblem:
    stage: FailureStage
    log: str = ""
    needs: tuple[Need, ...] = ()


@dataclass(frozen=True)
class EnvironmentOption:
    description: str
    lock: Lock | Failure
    installs: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    incomplete: bool = False  # it lacks something that the project asked for, so it can keep but not reject
    gap_signs: str = ""  # a regular expression for the faults which that lack could explain; by default, all
    repairs: int = 0  # how many earlier faults it was made to cure
    undated: bool = False  # some packages are today's, so a test that fails with the fix may be our fault
    before_tests: tuple[str, ...] = ()  # shell commands
    command: str | None = None  # in place of the selection's; it writes the same kind of report


# A language's policy: `problem = yield option` gives what went wrong there, to choose the next one by.
EnvironmentOptions = Generator[EnvironmentOption, EnvironmentProblem, None]
