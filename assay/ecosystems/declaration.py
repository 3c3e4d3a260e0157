"""All that the core knows of a language: one record, of data and plain functions."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from assay.ecosystems.anticheat import AntiCheat
from assay.ecosystems.base import ByteCodeSteps, ChangeView, EnvironmentOptions, Provisioner, Step
from assay.ecosystems.linting import LintedProject, Linter
from assay.ecosystems.needs import Need, common_need
from assay.ecosystems.network_settings import NetworkSettings
from assay.ecosystems.report import Reader
from assay.ecosystems.sections import whole_file
from assay.ecosystems.selection import SelectionRules
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected
from assay.records.verdict import Reason
from assay.syntax import Grammar


@dataclass(frozen=True, kw_only=True)
class ByProducts:
    """What programs leave in a work tree."""

    caches: tuple[str, ...] = ()  # names of folders, at any depth
    markers: tuple[str, ...] = ()  # a program made any new folder that holds one, whatever it is called
    ignored: tuple[str, ...] = ()  # globs, as in a global ignore file: the project's own rules outrank them
    build_folders: tuple[str, ...] = ()  # beside a manifest; never read where git ignores them
    build_files: tuple[str, ...] = ()  # no manifests, but builds put their folders beside these too
    # Nobody writes these by hand. That only says how an ignored file is reported, and drops nothing.
    generated: tuple[str, ...] = ()  # globs
    output_folders: tuple[str, ...] = ()  # beside a manifest


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    name: str

    # Its files.
    suffixes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by the name of their language
    is_excluded: Callable[[str], bool] = lambda path: False  # it has such a suffix, but is not its code
    is_framework: Callable[[Snapshot, str], bool] = lambda snapshot, path: False  # part of a copy of one
    grammars: tuple[Grammar, ...] = ()  # for reading its syntax
    manifests: tuple[str, ...] = ()  # names of the files that mark a project's folder
    inert: tuple[str, ...] = ()  # regular expressions: no change to such a path alone turns a test green
    by_products: ByProducts = ByProducts()

    # Its part of the test half. That holds in every repository, so keep it exact.
    test_globs: tuple[str, ...] = ()
    runner_sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by a TOML or INI file
    mixed_globs: tuple[str, ...] = ()  # files with a part in each half
    # Given a mixed file's path, old text and new text: the old with the new one's test half. None is no file.
    splice: Callable[[str, str | None, str | None], str | None] = whole_file
    fit_test_half: Callable[[Protected, Snapshot], Protected] = lambda usual, tip: usual  # to one repository

    # Its tests.
    selection: SelectionRules
    readers: Mapping[str, Reader]  # by report format
    anticheat: AntiCheat = field(default_factory=AntiCheat)

    # Its linters, formatters and type checkers.
    linters: Callable[[LintedProject], Iterable[Linter]] = lambda project: ()  # those that it configures
    linter_settings: tuple[str, ...] = ()  # globs; a tool's edits to these are undone before linters run

    # Its environments.
    toolchain_package: str = ""  # the conda package whose version the `toolchain` setting names
    environments: Callable[[ChangeView, str, Provisioner], EnvironmentOptions]  # a project's, likeliest first
    # Runs once, in a new toolchain that it must not change. What it leaves in OUT is laid over the toolchain.
    finish_toolchain: Callable[[], Step | None] = lambda: None
    # Fills STATE with the dependencies, online. Later steps find them, read-only, in ENVIRONMENT.
    build: Callable[[Lock], Step]
    # Builds the project from the work tree, offline, and lists its PRODUCTS. It starts in WORK.
    install: Callable[[CheckPlan, Snapshot], Step | None] = lambda plan, snapshot: None
    # Comes before every test command, and every command of a tool. It changes no tracked file.
    activate: Callable[[], Step]
    byte_code: Callable[[Lock], ByteCodeSteps | None] = lambda lock: None

    # Its failures.
    build_failure: Callable[[str], str] = lambda log: "a set-up command failed"  # the cause, in a few words
    # In a failed install's log, it shows that the fault lies in what the step's `reuse_key` covers.
    lasting_install_failure: re.Pattern[str] | None = None
    missing: Mapping[str, re.Pattern[str]] = field(default_factory=dict)  # by kind; a group has the name
    find_need: Callable[[str, ChangeView], Need | None] = lambda message, change: None  # beyond `missing`

    # The hosts of its public registries.
    registries: tuple[str, ...] = ()  # a file that these have once served never changes
    other_registries: tuple[str, ...] = ()  # searched, but not essential

    # What the user's machine holds for it.
    # By package client: a reader that parts its files and variables into secrets and what a build may see.
    clients: Mapping[str, Callable[[NetworkSettings], None]] = field(default_factory=dict)
    certificate_variables: tuple[str, ...] = ()  # each names a file of certificates to trust
    # Globs of folders under the host's /usr, which no sandbox may show.
    host_packages: tuple[str, ...] = ()  # could hold a release of the project, or an undeclared dependency
    host_credentials: tuple[str, ...] = ()  # settings that may hold a login or a proxy

    @cached_property
    def _suffixes(self) -> tuple[str, ...]:
        return tuple(suffix for each in self.suffixes.values() for suffix in each)

    def is_code(self, path: str) -> bool:
        return path.endswith(self._suffixes) and not self.is_excluded(path)

    def protected(self, tip: Snapshot) -> Protected:
        """Its part of the test half of the repository whose newest tree is `tip`."""
        mixed = dict.fromkeys(self.mixed_globs, self.name)
        usual = Protected(paths=self.test_globs, sections=dict(self.runner_sections), mixed=mixed)
        return self.fit_test_half(usual, tip)

    def need(self, message: str, change: ChangeView) -> Need | None:
        """What a failure's message shows to be lacking from the environment."""
        for kind, sign in self.missing.items():
            if found := sign.search(message):
                return Need(Reason.MISSING_DEPENDENCY, f"the {kind} {found[found.lastindex or 0]}", kind=kind)
        return self.find_need(message, change) or common_need(message)
