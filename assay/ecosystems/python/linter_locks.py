"""A lock for each linter: at the project's pin or else of the commit's day, from where the project says."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from assay.ecosystems.base import Failure, Provisioner
from assay.ecosystems.invocations import Invocation
from assay.ecosystems.linting import LintedProject, LinterPackage
from assay.ecosystems.python import steps
from assay.ecosystems.python.manifest import PythonManifest, locked_versions, read_manifest
from assay.ecosystems.python.origins import DeclaredSources, Dependency, name_of
from assay.ecosystems.python.requirement_files import read_lines
from assay.ecosystems.python.requirements import Requirements, gather
from assay.ecosystems.python.resolver import UvRequest, resolve
from assay.ecosystems.python.setup_script import SetupStoppedError, setup_arguments
from assay.ecosystems.search import version_of
from assay.history import Snapshot
from assay.recipes import files
from assay.records.lock import Lock
from assay.sandbox import STATE

_STUBS = r"types-.*|.*-stubs"
# Plugins and stubs, which are installed with a linter if the project declares them.
_COMPANIONS = {"flake8": r"flake8-.*|pep8-naming|pycodestyle|pyflakes", "mypy": _STUBS, "pyright": _STUBS}
_EXTRAS = {"pyright": {"nodejs"}}  # it would otherwise fetch Node when it first runs
_NATIVE = ("ruff",)


def lock_linter(
    project: LintedProject, name: str, calls: Sequence[Invocation], provisioner: Provisioner
) -> Lock | Failure:
    task = project.lock
    base = Lock(ecosystem="python", platform=task.platform, toolchain=task.toolchain, root=task.root)
    series = ".".join(version_of(task.toolchain, "python").split(".")[:2])
    tree = project.parent.within(project.folder)

    def read(folder: Snapshot) -> PythonManifest:
        return read_manifest(folder, setup_arguments(provisioner, base, folder))

    try:
        declared = [gather(each, (), series, (), read) for each in dict.fromkeys((tree, project.parent))]
    except SetupStoppedError as error:
        stopped: Failure = error.args[0]
        return stopped
    wanted = _wanted(tree, name, calls, declared, series)
    own_sources = [dependency for each in declared for dependency in each.with_own_source()]
    sources = DeclaredSources(own_sources, declared[0].origin | declared[-1].origin, series, {})
    has_own_pins = any(call.version for call in calls)
    constraints = () if has_own_pins else tuple(locked_versions(tree))
    lines, provenance = tuple(sorted(map(str, wanted))), sources.provenance(wanted, ())
    # The month's first day, so that neighbouring commits share a lock, unless a pin is newer.
    request = UvRequest(lines, constraints, (), project.day.replace(day=1), provenance)
    if isinstance(found := resolve(request, base, provisioner), Failure):
        request = replace(request, cutoff=project.day + timedelta(days=1))
        found = resolve(request, base, provisioner)
    if isinstance(found, Failure):
        return found
    fields = {
        "packages": found.packages,
        "files": {steps.SOURCES_FILE.format("venv"): found.sources.model_dump_json(exclude_defaults=True)},
        "source_builds_as_of": str(request.cutoff) if found.dated and found.from_source else None,
        "setup": (_launcher(name, series),),
    }
    return base.model_copy(update=fields)


def _wanted(
    tree: Snapshot, name: str, calls: Sequence[Invocation], declared: Sequence[Requirements], series: str
) -> list[Dependency]:
    """One line for each package: the one that says most about its source and its version."""
    sections = files.ini(tree.text("tox.ini")).values()
    in_tox = (line.rpartition(": ")[2] for section in sections for line in files.strings(section, "deps"))
    lines = [
        *read_lines(tree, in_tox).requirements,
        *(line for each in declared for line in (*each.testing, *each.optional, *each.constraints)),
    ]
    related = re.compile(f"{name}|{_COMPANIONS.get(name, '')}")
    lines = [line for line in lines if related.fullmatch(name_of(line)) and line.applies(series)]
    lines.sort(key=lambda line: (line.has_own_source, "==" in str(line.specifier), len(line.specifier)))
    chosen = {name: Dependency(name)} | {name_of(line): line for line in lines}
    if pinned := next((call for call in calls if call.version), None):
        chosen[name] = Dependency(f"{name}=={pinned.version}", chosen[name].origin)
    for line in read_lines(tree, (line for call in calls for line in call.dependencies)).requirements:
        chosen[name_of(line)] = line
    chosen[name].extras |= _EXTRAS.get(name, set())
    return list(chosen.values())


def _launcher(name: str, series: str) -> str:
    """A set-up command. The linter runs on the project's interpreter, so that it sees the dependencies."""
    venv = f"{LinterPackage(name).folder}/venv"
    start = f"exec {venv}/bin/{name}"
    if name not in _NATIVE:
        path = f"{venv}/lib/python{series}/site-packages${{PYTHONPATH:+:$PYTHONPATH}}"
        variables = f'PYTHONPATH="{path}" PYRIGHT_PYTHON_IGNORE_WARNINGS=1'
        start = f"{variables} exec {steps.VENV}/bin/python {venv}/bin/{name}"
    script = shlex.quote(f'#!/bin/sh\n{start} "$@"')
    return f"mkdir {STATE}/bin && cd {STATE}/bin && echo {script} >{name} && chmod +x {name}"
