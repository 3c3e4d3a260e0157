"""What mining decided about one commit, and why."""

from enum import StrEnum

from assay.records.base import Record, Stored
from assay.records.task import CheckPlan, Size, Task

# Raise it with any change that could give a commit another verdict. Mining again then examines what was lost.
MINING_RULES = 4


class Outcome(StrEnum):
    KEPT = "kept"
    SKIPPED = "skipped"
    REJECTED = "rejected"
    ENVIRONMENT_FAILURE = "environment_failure"


class Reason(StrEnum):
    """Why a commit gave no task. Each reason belongs to one outcome."""

    outcome: Outcome
    meaning: str
    remedy: str

    def __new__(cls, name: str, outcome: Outcome, meaning: str, remedy: str = "") -> "Reason":
        reason = str.__new__(cls, name)
        reason._value_ = name
        reason.outcome, reason.meaning, reason.remedy = outcome, meaning, remedy
        return reason

    NO_TEST_CHANGES = "no_test_changes", Outcome.SKIPPED, "It changes no test."
    NO_SOURCE_CHANGES = "no_source_changes", Outcome.SKIPPED, "It changes tests, but no code that runs."
    ROOT_COMMIT = "root_commit", Outcome.SKIPPED, "It has no parent to start from."
    SHALLOW_BOUNDARY = (
        "shallow_boundary",
        Outcome.SKIPPED,
        "Its parent is not in this shallow clone.",
        "Run `git fetch --unshallow`.",
    )

    ALREADY_GREEN = "already_green", Outcome.REJECTED, "Its tests pass without the fix."
    STILL_RED = "still_red", Outcome.REJECTED, "Its tests fail even with the fix."
    NO_TESTS_EXECUTED = "no_tests_executed", Outcome.REJECTED, "None of its tests ran."
    UNSTABLE = "unstable", Outcome.REJECTED, "Every target test varied between runs."
    TIMED_OUT = (
        "timed_out",
        Outcome.REJECTED,
        "Its tests outran the time limit, also when run alone.",
        "Raise `--timeout`.",
    )
    OVER_CEILING = (
        "over_ceiling",
        Outcome.REJECTED,
        "Its tests hit the memory, process, disk or output ceiling.",
        "Raise that ceiling under `[limits]`.",
    )
    TOO_LARGE = "too_large", Outcome.REJECTED, "Its diff or its test report is over the size limit."
    DUPLICATE = "duplicate", Outcome.REJECTED, "Another task has the same fix and tests."

    RESOLVE_FAILED = (
        "resolve_failed",
        Outcome.ENVIRONMENT_FAILURE,
        "Its dependencies could not be resolved.",
        "Check the index, or set `cutoff` or `toolchain` under `[environment]`. "
        "Python also has `exclude_packages` and `constraints`.",
    )
    BUILD_FAILED = (
        "build_failed",
        Outcome.ENVIRONMENT_FAILURE,
        "A dependency or a set-up command failed to build.",
        "Set `conda_packages`, `system_packages`, `python` or `toolchain` under `[environment]`.",
    )
    INSTALL_FAILED = (
        "install_failed",
        Outcome.ENVIRONMENT_FAILURE,
        "The project itself could not be built.",
        "Set `conda_packages` or `toolchain` under `[environment]`. "
        "Python also has `build_packages` and `install = false`.",
    )
    MISSING_DEPENDENCY = (
        "missing_dependency",
        Outcome.ENVIRONMENT_FAILURE,
        "Its tests need a module or a program that the environment lacks.",
        "Add it to `packages` or `conda_packages` under `[environment]`.",
    )
    NEEDS_SERVICE = (
        "needs_service",
        Outcome.ENVIRONMENT_FAILURE,
        "Its tests need the internet or a running service.",
        "Name it under `services`, or start it with `before_tests`, under `[environment]`. "
        "The internet is never reachable.",
    )
    SERVICE_FAILED = (
        "service_failed",
        Outcome.ENVIRONMENT_FAILURE,
        "A server that its tests need could not be installed or started.",
        "Read its log with `assay explain`, and set `services` under `[environment]`.",
    )
    CONTROL_FAILED = (
        "control_failed",
        Outcome.ENVIRONMENT_FAILURE,
        "The parent's own tests do not run either.",
        "Set `python`, `toolchain`, `variables` or `test_command` under `[environment]`.",
    )
    TESTS_SKIPPED = (
        "tests_skipped",
        Outcome.ENVIRONMENT_FAILURE,
        "Its tests skip themselves in this environment.",
        "Supply what the skip names, with `before_tests`, `variables` or `packages` under `[environment]`.",
    )
    UNDATED_PACKAGES = (
        "undated_packages",
        Outcome.ENVIRONMENT_FAILURE,
        "Its tests fail with the fix, but with today's packages in place of those of its day.",
        "Use an index that gives upload dates. Python also has `constraints` under `[environment]`.",
    )
    MISSING_CONTENT = (
        "missing_content",
        Outcome.ENVIRONMENT_FAILURE,
        "The clone lacks a submodule, an LFS file or a git object.",
        "Run `git submodule update --init --recursive` or `git lfs fetch --all`, then mine with `--retry`.",
    )
    INTERNAL_ERROR = (
        "internal_error",
        Outcome.ENVIRONMENT_FAILURE,
        "Assay met a fault in its own code.",
        "Report it with the output of `assay explain`. Every later mine tries the commit again.",
    )
    UNSUPPORTED_LANGUAGE = (
        "unsupported_language",
        Outcome.ENVIRONMENT_FAILURE,
        "Assay cannot run tests in this language, or with this build, by itself.",
        'Set `ecosystem = "custom"` and `test_command` under `[environment]`.',
    )


class EnvironmentAttempt(Record):
    """One environment that was tried."""

    rung: str  # its description
    result: str


class Verdict(Stored):
    """The gate's answer on one candidate. It is saved as soon as it is known."""

    commit: str
    settings: str  # hash of the settings that it was reached under
    rules: int = 1  # the MINING_RULES that it was reached under
    reason: Reason | None = None  # None when kept
    detail: str = ""  # one line, the same for commits lost to one cause
    evidence: str = ""  # the deciding log lines
    attempts: tuple[EnvironmentAttempt, ...] = ()
    warnings: tuple[str, ...] = ()
    project: str = ""
    ecosystem: str = ""  # or the language that no ecosystem runs
    directory: str = ""
    size: Size | None = None
    task: Task | None = None
    reached: CheckPlan | None = None  # of a lost commit: its best attempt, with as much of a lock as it had
    statement: str = ""
    fingerprint: str = ""  # equal for two copies of one fix
    earlier: "Verdict | None" = None  # of a lost commit whose task the suite held: the verdict that kept it
