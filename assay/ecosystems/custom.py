"""Any other build: `assay.toml` gives the toolchain, the set-up, and a command that writes JUnit XML."""

from assay.ecosystems.ladders import GeneratedLadder, Rungs, first_toolchain, new_lock
from assay.ecosystems.paths import relative
from assay.ecosystems.protocol import Ecosystem, Failure, Ladder, Rung, Step, Subject, Tests, Workshop
from assay.ecosystems.scripts import USE_PREFIX, user_setup
from assay.history import Snapshot
from assay.records.lock import Lock
from assay.records.task import Protected


class Custom(Ecosystem):
    def protected(self, tip: Snapshot) -> Protected:
        return Protected(paths=())

    def speaks(self, path: str) -> bool:
        return False  # only a setting routes a change here

    def tests(self, subject: Subject, everything: bool) -> Tests:
        project = subject.settings.project or ""
        files, parent = subject.commit.within(project).files, subject.parent.within(project).files
        paths = filter(subject.is_test, subject.commit.files) if everything else subject.test_paths
        selection = tuple(path for path in relative(paths, project) if path in files)
        control = tuple(path for path in selection if path in parent)
        return Tests(project, selection, control, "", "junit", lambda test: False)

    def ladder(self, subject: Subject, project: str, workshop: Workshop) -> Ladder:
        def rungs() -> Rungs:
            toolchain = first_toolchain(subject, workshop, [()])
            lock = toolchain if isinstance(toolchain, Failure) else new_lock("custom", subject, toolchain)
            yield Rung("as configured", lock)

        return GeneratedLadder(rungs())

    def build(self, lock: Lock) -> Step:
        return Step(f"set -e\n{user_setup(lock)}")

    def build_failure(self, log: str) -> str:
        return "a set-up command failed"

    def activate(self) -> Step:
        return Step(USE_PREFIX)
