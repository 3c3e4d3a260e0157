"""An option that does not resolve has no lock. Its toolchain is noted, so that a shell can still have it."""

from collections.abc import Callable, Sequence

from assay.ecosystems.base import Failure, Provisioner, Step, StepResult
from assay.history import Snapshot
from assay.records.lock import CondaPackage, Lock


class NotingProvisioner:
    def __init__(self, provisioner: Provisioner) -> None:
        self._provisioner = provisioner
        self.last_toolchain: tuple[CondaPackage, ...] = ()

    def toolchain(self, specs: Sequence[str]) -> tuple[CondaPackage, ...] | Failure:
        found = self._provisioner.toolchain(specs)
        self.last_toolchain = () if isinstance(found, Failure) else found
        return found

    def ask(self, step: Step, lock: Lock, snapshot: Snapshot | None = None, *, online: bool) -> StepResult:
        return self._provisioner.ask(step, lock, snapshot, online=online)

    def remember(self, key: str, work: Callable[[], bytes | Failure]) -> bytes | Failure:
        return self._provisioner.remember(key, work)
