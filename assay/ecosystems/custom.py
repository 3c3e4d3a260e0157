"""Any other build: `assay.toml` gives the toolchain, the set-up, and a command that writes JUnit XML."""

from dataclasses import dataclass

from assay.ecosystems.needs import common_need
from assay.ecosystems.paths import FOREIGN_TESTS, TEST_FOLDERS
from assay.ecosystems.protocol import (
    ENVIRONMENT,
    Failure,
    Need,
    Rung,
    Step,
    Subject,
    Symptom,
    Tests,
    Workshop,
)
from assay.ecosystems.scrutiny import Scrutiny
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Protected
from assay.sandbox import STATE
from assay.toolchains import host_platform

PREFIX = f"{STATE}/prefix"
EXPORTS = f'export ASSAY_PREFIX={PREFIX} PATH="{PREFIX}/bin:$PATH"'


class Custom:
    def protected(self, tip: Snapshot) -> Protected:
        return Protected(paths=(*TEST_FOLDERS, *FOREIGN_TESTS))

    def runs_test_file(self, path: str) -> bool:
        return True

    def tests(self, subject: Subject, everything: bool) -> Tests:
        paths = filter(subject.is_test, subject.commit.files) if everything else subject.test_paths
        selection = tuple(path for path in paths if path in subject.commit.files)
        control = tuple(path for path in selection if path in subject.parent.files)
        return Tests("", selection, control, subject.settings.test_command or "", "junit", lambda test: False)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> "_OneRung":
        return _OneRung(subject, workshop)

    def need(self, message: str, subject: Subject) -> Need | None:
        return common_need(message)

    def finish_toolchain(self) -> None:
        return None

    def build(self, lock: Lock) -> Step:
        return Step("\n".join(["set -e", EXPORTS, f"mkdir -p {PREFIX}/bin", *lock.setup]))

    def build_failure(self, log: str) -> str:
        return "a set-up command failed"

    def install(self, plan: CheckPlan, snapshot: Snapshot) -> None:
        return None

    def activate(self) -> Step:
        return Step(f"ln -s {ENVIRONMENT}/prefix {PREFIX}\n{EXPORTS}")

    def scrutiny(self) -> Scrutiny:
        return Scrutiny()


@dataclass(frozen=True)
class _OneRung:
    subject: Subject
    workshop: Workshop

    def climb(self, symptom: Symptom | None) -> Rung | None:
        if symptom:
            return None
        settings = self.subject.settings
        toolchain = self.workshop.toolchain(settings.conda_packages) if settings.conda_packages else ()
        if isinstance(toolchain, Failure):
            return Rung("as configured", toolchain)
        lock = Lock(
            ecosystem="custom",
            platform=host_platform(),
            toolchain=toolchain,
            setup=settings.setup,
            root=settings.root,
        )
        return Rung("as configured", lock)
