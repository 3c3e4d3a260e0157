"""Whether a correct fix can pass a task's tests unseen, and what a prompt must add so that it can.

It reads code and runs none of it.
"""

from assay.audit.auditing import audit_new_task, audit_rows, audit_task, is_untested, untested
from assay.audit.findings import Finding, Flag, TaskAudit

__all__ = [
    "Finding",
    "Flag",
    "TaskAudit",
    "audit_new_task",
    "audit_rows",
    "audit_task",
    "is_untested",
    "untested",
]
