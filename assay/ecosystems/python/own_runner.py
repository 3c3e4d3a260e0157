"""The script by which a project runs its unittest tests: Django's `manage.py test`, or a runtests.py."""

import functools
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from assay.ecosystems.base import ChangeView
from assay.ecosystems.ci_setup import ordinary_jobs, useful_variables
from assay.ecosystems.paths import ancestors
from assay.history import Snapshot
from assay.recipes.reading import ci_text

SCRIPT = re.compile(r"(.*/)?run[_-]?tests\.py")
USUAL_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py", "tests/manage.py", "manage.py")
OTHER_RUNNER = re.compile(r"^\s*(import|from) (pytest|nose)\b", re.M)
PYTEST_SETTINGS = re.compile(r"[^/]*\.(toml|ini|cfg)|setup\.py|Pipfile|[^/]*requirements.*\.(txt|in)")
IMPORTS_PYTEST = "^(import|from) pytest"
# The others choose, spread or stop tests, which is for Assay to do.
KEPT_OPTION = re.compile(r"(--(?:settings|configuration|pythonpath|testrunner))[= ](\S+)")


@dataclass(frozen=True)
class OwnRunner:
    command: str
    variables: Mapping[str, str]
    is_djangos: bool


@functools.lru_cache(maxsize=8)
def find(change: ChangeView, project: str) -> OwnRunner | None:
    """As CI calls it, or else by its usual name."""
    root, tree = change.commit, change.commit.within(project)
    for job in ordinary_jobs(tree):
        for test in job.tests:
            if words := _call(root.within(test.folder), test.words):
                variables = useful_variables(test.variables)
                return OwnRunner(_command(project, test.folder, words), variables, "test" in words)
    for path in _usual_scripts(change, tree):
        folder = posixpath.dirname(path) if path.endswith("manage.py") else project
        script = posixpath.relpath(f"/{path}", f"/{folder}")
        if words := _call(root.within(folder), (script, "test")):
            return OwnRunner(_command(project, folder, words), {}, "test" in words)
    return None


def comes_first(change: ChangeView, project: str) -> bool:
    """Under pytest such a project would lose its TEST_RUNNER, which may be all that makes its tests quick."""
    tree = change.commit.within(project)
    if not any(posixpath.basename(path) == "manage.py" for path in tree.files):
        return False
    if _declares_pytest(tree) or tree.mentions(IMPORTS_PYTEST, ".py"):
        return False
    runner = find(change, project)
    return runner is not None and runner.is_djangos


def has_unused_conftest(change: ChangeView, project: str) -> bool:
    """Where nothing runs pytest, a conftest.py can be broken for years."""
    tree = change.commit.within(project)
    above = (
        posixpath.join(folder, "conftest.py") for path in change.test_paths for folder in ancestors(path)
    )
    is_run = _declares_pytest(tree) or re.search(r"py\.?test", ci_text(tree))
    return not is_run and any(path in change.commit.files for path in above)


def _declares_pytest(tree: Snapshot) -> bool:
    return any("pytest" in tree.text(path) for path in tree.files if PYTEST_SETTINGS.fullmatch(path))


def _usual_scripts(change: ChangeView, project: Snapshot) -> Iterator[str]:
    above = (f"{folder}/manage.py" for path in change.test_paths[:1] for folder in ancestors(path) if folder)
    paths = (*map(project.locate, USUAL_SCRIPTS), *above)
    return (path for path in paths if path in change.commit.files)


def _call(here: Snapshot, words: Sequence[str]) -> list[str]:
    """What to give `assay-unittest` for a test command. Nothing, if that is not such a script."""
    program, *rest = [word for word in words if word not in ("python", "-m")] or [""]
    options = [f"{name}={value}" for name, value in KEPT_OPTION.findall(" ".join(rest))]
    if posixpath.basename(program) in ("django", "django-admin", "django-admin.py"):
        return ["django", "test", *options]
    source = here.text(program)
    if not source or OTHER_RUNNER.search(source):
        return []
    if program.endswith("manage.py"):
        return [program, "test", *options] if "django" in source.lower() else []
    return [program, *options] if SCRIPT.fullmatch(program) else []


def _command(project: str, folder: str, words: list[str]) -> str:
    """The script is named from the project, as that is where its name is looked for, to protect it."""
    start = posixpath.relpath(f"/{folder}", f"/{project}")
    script = posixpath.normpath(posixpath.join(start, words[0])) if words[0].endswith(".py") else words[0]
    return f'assay-unittest {shlex.join([f"--in={start}", script, *words[1:]])} -- "$@"'
