"""Both tools fetch as they go, so the only way to learn what a build needs is to run it."""

import re
from dataclasses import dataclass

from assay.ecosystems.base import ChangeView, Failure, Provisioner
from assay.ecosystems.java import artifacts, steps
from assay.ecosystems.java.builds import Build, builds_of
from assay.ecosystems.java.selection import source_sets
from assay.ecosystems.search import new_lock
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import CondaPackage, Lock
from assay.records.verdict import Reason

CAUSE = re.compile(
    r"(?:Could not (?:find|transfer) artifact|Could not find|Could not resolve)"
    r" [\w.-]+:\S+[^\s.:]"
    r"|Plugin \[id: .*?\] was not found|(?<=What went wrong:\n).+|(?<=\[ERROR\] )\S.+"
)


@dataclass(frozen=True)
class Locker:
    change: ChangeView
    provisioner: Provisioner
    build: Build
    toolchain: tuple[CondaPackage, ...]
    variables: dict[str, str]
    shared: bool  # with every commit that has the same build files

    def lock(self) -> Lock | Failure:
        """The parent's artifacts too: the control runs there, and so does a tool that sees no tests."""
        commit, parent = self.change.commit, self.change.parent
        checksums = self._resolve(commit)
        if isinstance(checksums, Failure):
            return checksums
        if self.build in builds_of(parent, self.build.module):
            earlier = self._resolve(parent)
            checksums = checksums if isinstance(earlier, Failure) else earlier + checksums
        found = checksums.decode(errors="replace")
        borrowed = sorted(set(re.findall(r"(?m)^property (.*\n)", found)))
        files = {"repositories": self._repositories(commit), "properties": "".join(borrowed)}
        return new_lock(
            "java",
            self.change,
            self.toolchain,
            packages=artifacts.packages(found),
            files={name: text for name, text in files.items() if text},
        )

    def _repositories(self, snapshot: Snapshot) -> str:
        return "".join(f"{url} {name}\n" for name, url in self.build.repositories(snapshot))

    def _resolve(self, snapshot: Snapshot) -> bytes | Failure:
        build = self.build
        sets = source_sets(self.change, build.module) if build.tool == "gradle" else []
        bare = new_lock("java", self.change, self.toolchain)
        variables = {**self.variables, **self.change.settings.variables}
        step = steps.resolve(bare, build.module, sets, variables, self._repositories(snapshot))

        def work() -> bytes | Failure:
            answer = self.provisioner.ask(step, bare, snapshot, online=True)
            if answer.succeeded:
                return answer.files["checksums"]
            causes = sorted(CAUSE.findall(answer.log), key=lambda cause: not cause.startswith("Could not"))
            return Failure(Reason.RESOLVE_FAILED, next(iter(causes), "the build failed")[:200], answer.log)

        module = build.module.removeprefix(build.root)
        anywhere = {name: value for name, value in variables.items() if name != "ASSAY_BUILD_ROOT"}
        own = None if self.shared else self.change.commit.tree
        request = digest(bare, step.files, module, sets, anywhere, build.essence(snapshot), own)
        return self.provisioner.remember(request, work)
