"""A task's linters: installing them beside its environment, for scoring and for tools to run."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

from assay import toolchains
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import SCRIPTS, Failure
from assay.ecosystems.linting import LintedProject, Linter, LinterPackage
from assay.errors import InputError, NetworkError, SandboxError
from assay.history import Snapshot
from assay.records.lock import CondaPackage, Package
from assay.sandbox import Archive, Job, Layer, pack
from assay.tools.specs import ToolSpec
from assay.trials.prepare import PreparedTask
from assay.trials.reachable import find_fix
from assay.workers import WorkerContext


class InstalledLinter(NamedTuple):
    layer: Layer | None = None  # None too for one that the task's environment holds
    version: str = ""
    fault: str = ""


class TaskLinters:
    """Nothing is installed until it is needed. A fault is kept, so that all tools meet the same linters."""

    def __init__(self, context: WorkerContext, prepared: PreparedTask) -> None:
        self.context, self.prepared = context, prepared
        self.ecosystem = ECOSYSTEMS[prepared.environment.lock.ecosystem]
        self.cache_fault = ""  # why no cache could be warmed for them
        self._installed: dict[str, InstalledLinter] = {}
        self._lock = threading.Lock()

    @property
    def day(self) -> date:
        return date.fromisoformat(self.prepared.task.date[:10])

    @cached_property
    def configured(self) -> list[Linter]:
        prepared = self.prepared
        if prepared.listing:  # a public benchmark keeps its published rules
            return []
        parent, lock = Snapshot(self.context.store, prepared.task.base_tree), prepared.environment.lock
        project = LintedProject(parent, prepared.task.project, self.day, lock, prepared.is_test)
        return list(self.ecosystem.linters(project))

    def installed(self, linter: Linter) -> InstalledLinter:
        if (package := linter.package) is None:
            return InstalledLinter()
        with self._lock:
            if package.name not in self._installed:
                try:
                    self._installed[package.name] = self._install(package)
                except (InputError, NetworkError, SandboxError, toolchains.UnavailableError) as error:
                    self._installed[package.name] = _not_installed(error.cause)
            return self._installed[package.name]

    def layers(self, linters: Iterable[Linter]) -> list[Layer]:
        return list(dict.fromkeys(filter(None, (self.installed(linter).layer for linter in linters))))

    def for_tool(self, tool: ToolSpec) -> PreparedTask:
        """With them on its PATH, but for one that has brought a release of the project with the fix in it."""
        if not tool.prompted or tool.info.role != "candidate":  # it runs no command of its own
            return self.prepared
        prepared, store = self.prepared, self.context.store
        safe = [each for each in self.configured if not find_fix(store, prepared.fix, self.layers([each]))]
        return replace(prepared, job=self.job_with(safe))

    def job_with(self, linters: Sequence[Linter]) -> Job:
        """A tool's sandbox. They come last on the PATH, so the project's own programs stay what they are."""
        job, layers = self.prepared.job, self.layers(linters)
        packages = (each.package for each in linters if each.package and self.installed(each).layer)
        launchers = {each.name: each.launcher.encode() for each in packages if each.launcher}
        return replace(
            job,
            layers=(*job.layers, *layers),
            path=(*job.path, *(f"{layer.target}/bin" for layer in layers)),
            inputs=(*job.inputs, Archive(SCRIPTS, pack(launchers))) if launchers else job.inputs,
        )

    def _install(self, package: LinterPackage) -> InstalledLinter:
        if package.lock is None:
            return self._from_conda(package)
        environments = self.context.environments
        lock = package.lock(environments)
        built = lock if isinstance(lock, Failure) else environments.build(lock)
        if isinstance(built, Failure):
            return _not_installed(built.detail)
        layer = replace(built.layers[-1], target=package.folder)
        return InstalledLinter(layer, _version(package, built.lock.packages))

    def _from_conda(self, package: LinterPackage) -> InstalledLinter:
        for spec in package.conda:
            try:
                found = toolchains.solve(self.context.cache, [spec], as_of=self.day.replace(day=1))
            except toolchains.UnavailableError:
                continue
            layer = self.context.environments.toolchain_layer(found, package.folder)
            return InstalledLinter(layer, _version(package, found))
        return _not_installed(f"conda-forge has no {package.conda[0]}")


def _version(package: LinterPackage, locked: Iterable[Package | CondaPackage]) -> str:
    return next((each.version for each in locked if each.name == package.name), "")


def _not_installed(cause: str) -> InstalledLinter:
    first_line = cause.partition("\n")[0]
    return InstalledLinter(fault=f"It could not be installed: {first_line}")
