"""The gate under proposed settings, and a control that the settings are not themselves what is red."""

from dataclasses import replace

from assay.ecosystems.base import Failure
from assay.ecosystems.report import Status
from assay.ecosystems.routing import routes
from assay.mining.examine import MiningContext
from assay.mining.jobs import examine_safely
from assay.mining.split import split_change, split_trees, task_files
from assay.mining.triage import Candidate
from assay.mining.verdicts import CommitResult, listed
from assay.records.task import Repair, Task
from assay.records.verdict import Reason
from assay.suite.tasks import content_hash
from assay.troubleshooting.proposals import Proposal


def prove(context: MiningContext, candidate: Candidate, proposal: Proposal, repair: Repair) -> CommitResult:
    """It has a task only if the settings are to be kept."""
    candidate = replace(candidate, environment=proposal.on_top_of(candidate.environment))
    result = examine_safely(context, candidate)
    if (task := result.task) is None:
        return result
    if lost := _against_the_parent(context, candidate, task, result):
        return lost
    split = split_trees(context.repository, task.protected, task.base_commit, task.commit)
    task, files = (
        task.model_copy(update={"repair": repair}),
        task_files(context.repository, split, result.statement),
    )
    return replace(
        result,
        task=task.model_copy(update={"content_hash": content_hash(task, files)}),
        detail=repair.label,
        warnings=(*result.warnings, f"Some tasks have {repair.label}; `assay tasks list` marks them."),
    )


def _against_the_parent(
    context: MiningContext, candidate: Candidate, task: Task, kept: CommitResult
) -> CommitResult | None:
    """Settings that break the parent, in a way that the fix happens to avoid, would turn any test red."""
    assert kept.lock
    environment = context.environments.build(kept.lock)
    assert not isinstance(environment, Failure)  # the gate has just run in it
    halves = split_change(context.repository, candidate.change, candidate.protected, candidate.environment)
    own = (
        path
        for route in routes(halves.view, everything=False)
        if route.project == task.project and not isinstance(route.tests, Failure)
        for path in route.tests.control
    )
    plan = task.model_copy(update={"test_tree": task.base_tree, "selection": tuple(own)})
    control = context.checker.check(plan, environment, task.base_tree)
    report, failed = control.report, control.report.having(Status.FAILED)
    if broken := [test for test in task.fail_to_pass if test in failed]:
        evidence = listed("These targets also fail on the untouched parent:", broken)
        return CommitResult(Reason.CONTROL_FAILED, "the settings may be what makes them fail", evidence)
    if report.load_errors or not (report.having(Status.PASSED) or task.pass_to_pass):
        evidence = listed("These do not load on the untouched parent:", report.load_errors)
        return CommitResult(Reason.CONTROL_FAILED, "nothing shows that the parent works under them", evidence)
    return None
