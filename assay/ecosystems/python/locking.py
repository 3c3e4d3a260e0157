"""From one choice of interpreter, date and groups to a lock, and the variables that go with it."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from packaging.version import Version

from assay.ecosystems.base import ChangeView, EnvironmentOption, Failure, Provisioner
from assay.ecosystems.python import layout, libraries, old, own_runner, steps
from assay.ecosystems.python.choice import PythonChoice, build_request, undeclared, venv_request, with_oldest
from assay.ecosystems.python.layout import scan_tests
from assay.ecosystems.python.manifest import PythonManifest, read_manifest
from assay.ecosystems.python.origins import Dependency, name_of
from assay.ecosystems.python.requirements import Requirements, gather
from assay.ecosystems.python.resolver import Resolution, resolve, unbuilt
from assay.ecosystems.python.setup_script import SetupStoppedError, packaging_files, setup_arguments
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.toolchains import host_platform

UNDATED_INDEX = "The package index gives no upload dates, so dependencies are locked at today's versions."
UNDATED_PACKAGE = "The index gives no upload dates for {}, which is locked at today's version."
NOT_IMPORTED = r"needs the |ImportError|ModuleNotFound|ImproperlyConfigured"
NOT_INSTALLED = (
    r"needs the program|ImportError|No module named '\w+\.|(Package|Distribution)NotFound|_version"
)
RUNS_PIP = """-m["', ]+pip["' ]"""
DJANGO_SETTINGS = "DJANGO_SETTINGS_MODULE"
PYTEST_FILES = ("pytest.ini", "pyproject.toml", "conftest.py", "tests/conftest.py")
NAMES_SETTINGS = re.compile(rf"""{DJANGO_SETTINGS}\W{{1,8}}([\w.]+)|--settings[= ]([\w.]+)""")
NAMING_FILES = ("tox.ini", "setup.cfg", "runtests.py", "manage.py", "Makefile")
USUAL_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")
VERSION_VARIABLES = {
    r"setuptools.scm|hatch.vcs|flit.scm": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"\bpbr\b": "PBR_VERSION",
    r"source = .scm.": "PDM_BUILD_SCM_VERSION",
    r"poetry.dynamic.versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
    r"uv.dynamic.versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
    r"versioneer|versioningit|dunamai|git.versioning|vcversioner|git.{1,4}describe": "ASSAY_GIT_TAG",
}


def option(
    change: ChangeView, project: str, provisioner: Provisioner, choice: PythonChoice
) -> EnvironmentOption:
    settings = change.settings
    native = libraries.conda_specs(choice.libraries)
    toolchain = provisioner.toolchain([f"python {choice.python}.*", *native, *settings.conda_packages])
    if isinstance(toolchain, Failure):
        return EnvironmentOption(str(choice), toolchain)
    base = Lock(ecosystem="python", platform=host_platform(), toolchain=toolchain, root=settings.root)
    try:
        return _lock(change, project, provisioner, choice, base)
    except SetupStoppedError as error:
        return EnvironmentOption(str(choice), error.args[0])


def _lock(
    change: ChangeView, project: str, provisioner: Provisioner, choice: PythonChoice, base: Lock
) -> EnvironmentOption:
    settings, tree = change.settings, change.commit.within(project)

    def read(folder: Snapshot) -> PythonManifest:
        return read_manifest(folder, setup_arguments(provisioner, base, folder))

    scans = scan_tests(tree, change.is_test).values()
    imported = {name for scan in scans for name in scan.imports} - sys.stdlib_module_names
    requirements = _of_both_sides(change, project, choice, read, imported)
    django = _django_variables(tree, requirements)
    variables = {**django, **requirements.variables, **_version_variables(change, project)}
    providers = partial(undeclared, change, project, choice, requirements, read)
    added = [*_usual(tree, choice, variables), *providers(choice.modules)]
    essential = _essential(requirements)
    while True:
        request = venv_request(settings, choice, requirements, tree, imported, added)
        testing = resolve(
            with_oldest(request, requirements.runtime) if choice.oldest else request, base, provisioner
        )
        if not isinstance(testing, Failure):
            break
        # uv stops at the first source that does not build. Once one is left out, so are the others.
        more = unbuilt(testing.log) - essential - choice.dropped
        if not (choice.dropped and more):
            return EnvironmentOption(str(choice), testing, repairs=choice.repairs)
        choice = replace(choice, dropped=choice.dropped | more)
    installs = tuple(requirements.installs) if choice.install else ()
    building: Resolution | Failure = Resolution()
    if installs:
        building = resolve(
            build_request(settings, choice, requirements, providers(choice.build_modules)), base, provisioner
        )
    if isinstance(building, Failure):
        return EnvironmentOption(str(choice), building)
    # Not the cutoff itself, or commits with the same packages would each build them, or fail to.
    as_of = max(testing.complete_on, building.complete_on)
    dated_builds = testing.dated and (testing.from_source or building.from_source)
    lock = base.model_copy(
        update={
            "packages": testing.packages,
            "build_packages": building.packages,
            "files": _sources_files(venv=testing, build=building),
            "source_builds_as_of": str(as_of) if dated_builds else None,
            "setup": settings.setup,
        }
    )
    warnings = (
        tuple(map(UNDATED_PACKAGE.format, testing.sources.undated)) if testing.dated else (UNDATED_INDEX,)
    )
    gaps = _gaps(change, project, choice, essential)
    found = EnvironmentOption(
        str(choice),
        lock,
        installs,
        {**_own_variables(choice), **variables},
        warnings,
        incomplete=bool(gaps),
        gap_signs="|".join(gaps),
        repairs=choice.repairs,
        undated=bool(warnings),
    )
    if runner := own_runner.find(change, project) if choice.own_runner else None:
        guessed = django.keys() - requirements.variables.keys()  # the runner chooses its own settings
        own = {name: value for name, value in found.variables.items() if name not in guessed}
        return replace(found, command=runner.command, variables={**runner.variables, **own})
    return found


def _own_variables(choice: PythonChoice) -> dict[str, str]:
    return {
        **({"ASSAY_SUBTESTS": "1"} if choice.subtests else {}),
        **({old.MARK: "1"} if old.is_old(choice.python) else {}),
        **({} if choice.conftest else {"PYTEST_ADDOPTS": "--noconftest"}),
        **(libraries.VARIABLES if choice.libraries else {}),
    }


def _essential(requirements: Requirements) -> set[str]:
    with_source = (dep for dep in requirements.optional if dep.has_own_source)
    return set(map(name_of, (*requirements.runtime, *requirements.with_own_source(), *with_source)))


def _gaps(change: ChangeView, project: str, choice: PythonChoice, essential: set[str]) -> list[str]:
    """The signs of each thing that the environment does without, and that the project asked for."""
    is_package = layout.asks_to_be_built(change.commit.within(project))
    gaps = {
        NOT_IMPORTED: bool(choice.dropped & essential),
        NOT_INSTALLED: choice.install != change.settings.install and is_package,
        ".": choice.oldest or not choice.conftest,
    }
    return [signs for signs, applies in gaps.items() if applies]


def _of_both_sides(
    change: ChangeView,
    project: str,
    choice: PythonChoice,
    read: Callable[[Snapshot], PythonManifest],
    imported: set[str],
) -> Requirements:
    """The commit's, plus what only the parent asks for: both sides run in this one environment."""
    commit, parent = change.commit.within(project), change.parent.within(project)
    changed = sorted({layout.owner(change.commit, path) for path in change.source_paths} - {""})
    requirements = gather(commit, changed, choice.series, change.settings.groups, read, imported)
    if packaging_files(parent) != packaging_files(commit) or read(parent) != read(commit):
        before = gather(parent, changed, choice.series, change.settings.groups, read, imported)
        for now, then in ((requirements.runtime, before.runtime), (requirements.build, before.build)):
            have = set(map(name_of, now))
            now += (gone := [dependency for dependency in then if name_of(dependency) not in have])
            requirements.placed += before.with_own_source(set(map(name_of, gone)))
    return requirements


def _usual(project: Snapshot, choice: PythonChoice, variables: dict[str, str]) -> list[Dependency]:
    """The runner, and what every virtual environment had, so that few projects declare it."""
    usual = ["pytest"]
    if Version(choice.python) < Version("3.12"):
        usual.append("setuptools")
    if project.mentions(RUNS_PIP, ".py"):
        usual += ["pip", "wheel"]
    if DJANGO_SETTINGS in variables:
        usual.append("pytest-django")
    return list(map(Dependency, usual))


def _sources_files(**resolutions: Resolution) -> dict[str, str]:
    stored = {name: each.sources.model_dump_json(exclude_defaults=True) for name, each in resolutions.items()}
    return {steps.SOURCES_FILE.format(name): text for name, text in stored.items() if text != "{}"}


def _django_variables(project: Snapshot, requirements: Requirements) -> dict[str, str]:
    """Django's tests need a settings module, which its own runner would have chosen."""
    uses_django = "django" in map(
        name_of, (*requirements.runtime, *requirements.testing, *requirements.optional)
    )
    if not uses_django or any(
        re.search(rf"{DJANGO_SETTINGS}|settings\.configure", project.text(p)) for p in PYTEST_FILES
    ):
        return {}
    named = (
        found[1] or found[2] for path in NAMING_FILES if (found := NAMES_SETTINGS.search(project.text(path)))
    )
    usual = (path.removesuffix(".py").replace("/", ".") for path in USUAL_SETTINGS if path in project.files)
    module = next(named, None) or next(usual, None)
    return {DJANGO_SETTINGS: module} if module else {}


def _version_variables(change: ChangeView, project: str) -> dict[str, str]:
    """A work tree has no tags, so build tools that read the version from git are told it."""
    sides = (change.commit.within(project), change.parent.within(project))
    text = " ".join(side.text(name) for side in sides for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    used = [variable for pattern, variable in VERSION_VARIABLES.items() if re.search(pattern, text)]
    return dict.fromkeys(used, change.version or "0.0.0")
