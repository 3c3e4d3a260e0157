"""For any language: an environment with the steps and variables that CI gives its tests."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from assay.ecosystems.base import EnvironmentOption, Failure, Provisioner
from assay.history import Snapshot
from assay.recipes.reading import read_recipe
from assay.recipes.recipe import Command, Job, Purpose
from assay.records.lock import Lock
from assay.records.service import ServiceRequest
from assay.sandbox import WORK

MOST_OPTIONS = 2
STEP_SECONDS = 120
# These steer installers, compilers and reports, which Assay has its own settings for.
TOOL_VARIABLE = re.compile(
    r"(CI|CC|CXX|TERM|GO\w*|(C|CXX|CPP|LD|RUST(DOC)?|MAKE)FLAGS|RUST_BACKTRACE|NODE_OPTIONS|PYTHON(?!PATH)\w*)"
    r"|(COV|CODECOV|PIP_|UV_|POETRY_|PYTEST_|TOX|VIRTUAL_?ENV|CARGO_|RUSTUP_|CMAKE_|CGO_|MAVEN_|GRADLE_|JAVA_"
    r"|NPM_|YARN_|DOCKER_|DEBIAN_|GIT_).*|.*(COLORS?|_VERSION)",
    re.I,
)
SLOW_SWITCH = re.compile(r"(?!.*(SKIP|DISABLE|NO_))(.*_)?(SLOW|STRESS|FUZZ|BENCH|LONG_?(RUN|TEST)).*", re.I)
# conda-forge's names for the programs that CI installs with apt.
PROGRAMS = {
    **{
        name: name for name in ("gettext", "graphviz", "pandoc", "ffmpeg", "imagemagick", "ghostscript", "jq")
    },
    "poppler-utils": "poppler",
    "protobuf-compiler": "libprotobuf",
    "sqlite3": "sqlite",
    "tesseract-ocr": "tesseract",
}
USES_GETTEXT = re.compile(r"\b(compilemessages|msgfmt)\b")  # tox cannot name it


@dataclass(frozen=True)
class SetUp:
    """What is added to one of a language's environments."""

    origin: str = ""  # in words
    variables: Mapping[str, str] = field(default_factory=dict)
    steps: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # conda-forge's names
    services: tuple[ServiceRequest, ...] = ()

    def without_slow_tests(self) -> "SetUp":
        """CI runs them once, where a mine and every trial would run them again and again."""
        quick = {name: value for name, value in self.variables.items() if not SLOW_SWITCH.fullmatch(name)}
        return replace(self, variables=quick)


def prepares(command: Command) -> bool:
    return command.purpose is Purpose.PREPARE


def ordinary_jobs(project: Snapshot) -> list[Job]:
    """Those that need no service come first."""
    return sorted(read_recipe(project).test_jobs, key=lambda job: bool(job.services))


def useful_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not TOOL_VARIABLE.fullmatch(name)}


def job_set_up(job: Job, project: str, is_step: Callable[[Command], bool] = prepares) -> SetUp:
    test = next((each for each in job.tests if each.folder == project), job.tests[0])
    steps = tuple(dict.fromkeys(as_step(each) for each in job.before(test, *Purpose) if is_step(each)))
    named = [*job.system_packages, *(["gettext"] if USES_GETTEXT.search(" ".join(steps)) else [])]
    programs = tuple(sorted({PROGRAMS[name] for name in named if name in PROGRAMS}))
    return SetUp(f"set up as {job.name} in {job.source}", useful_variables(test.variables), steps, programs)


def with_set_up(base: EnvironmentOption, set_up: SetUp, provisioner: Provisioner) -> EnvironmentOption:
    if isinstance(base.lock, Failure):
        return base
    return replace(
        base,
        description=", ".join(filter(None, (base.description, set_up.origin))),
        lock=_with_programs(base.lock, set_up.programs, provisioner),
        variables={**base.variables, **set_up.variables},
        before_tests=(*base.before_tests, *set_up.steps),
        repairs=base.repairs + 1,
    )


def ci_options(
    jobs: Iterable[Job], project: str, base: EnvironmentOption, provisioner: Provisioner
) -> Iterator[EnvironmentOption]:
    """`base` is the option that got furthest. Only the jobs that add something to it give one."""
    seen: list[object] = [((), dict(base.variables), ())]
    for job in jobs:
        set_up = job_set_up(job, project)
        effect = (set_up.steps, {**base.variables, **set_up.variables}, set_up.programs)
        if effect not in seen and len(seen) <= MOST_OPTIONS:
            seen.append(effect)
            yield with_set_up(base, set_up, provisioner)


def as_step(command: Command) -> str:
    """It may fail, as the sandbox lacks much of CI's machine. The tests tell whether that matters."""
    assignments = [f"{name}={value}" for name, value in useful_variables(command.variables).items()]
    assignments += [
        f"{name}={WORK}" for name in re.findall(r"GITHUB_WORKSPACE|\w+_(?:PROJECT|BUILD)_DIR", command.text)
    ]
    run = shlex.join(["env", *assignments, "timeout", str(STEP_SECONDS), "bash", "-c", command.text])
    return f"cd {shlex.quote(f'{WORK}/{command.folder}')} && {run} </dev/null || :"


def _with_programs(lock: Lock, programs: tuple[str, ...], provisioner: Provisioner) -> Lock:
    if not programs:
        return lock
    pins = [f"{package.name} =={package.version}" for package in lock.toolchain]
    toolchain = provisioner.toolchain([*pins, *programs])
    return lock if isinstance(toolchain, Failure) else lock.model_copy(update={"toolchain": toolchain})
