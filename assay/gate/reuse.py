"""What one run of a commit's gate spares the next. Trials and `validate` take nothing from another run."""

from dataclasses import dataclass, replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import BYTE_CODE, OUTCOMES_ONLY
from assay.gate.work_trees import Staged
from assay.records.lock import Lock
from assay.sandbox import STATE, Archive, Job, pack


@dataclass(frozen=True)
class Reuse:
    byte_code: bytes = b""  # from an earlier run of this commit; for a red run, only from a red one
    is_repeat: bool = False  # so nobody reads its messages, and no run follows it

    def staged(self, staged: Staged, lock: Lock) -> Staged:
        steps = ECOSYSTEMS[lock.ecosystem].byte_code(lock)
        if steps is None:
            return staged
        given = Archive(STATE, pack({**steps.files, BYTE_CODE: self.byte_code}))
        return replace(staged, inputs=(*staged.inputs, given), script=f"{staged.script}\n{steps.lay}")

    def job(self, job: Job, lock: Lock) -> Job:
        if self.is_repeat:
            return replace(job, variables={**job.variables, OUTCOMES_ONLY: "1"})
        steps = ECOSYSTEMS[lock.ecosystem].byte_code(lock)
        return replace(job, collect=f"{steps.gather}\n{job.collect}") if steps else job
