"""One candidate, from its two halves to its verdict."""

from dataclasses import replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import EnvironmentOption, Failure, SelectedTests
from assay.ecosystems.junit import with_build
from assay.ecosystems.routing import Route, routes
from assay.environments import Environment, Environments
from assay.gate import Checker
from assay.history import Repository
from assay.mining import footprint, statement
from assay.mining.candidate import Candidate, Examination
from assay.mining.climb import climb
from assay.mining.diagnosis import Diagnosis
from assay.mining.findings import Kept, Lost, listed
from assay.mining.halves import Halves
from assay.mining.red_green import RedGreen
from assay.mining.split import task_files
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Task
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite.tasks import content_hash


class Case:
    def __init__(self, repository: Repository, candidate: Candidate) -> None:
        self._repository, self._candidate = repository, candidate
        self._halves = Halves(
            repository, candidate.change, candidate.protected, candidate.environment, candidate.tip
        )
        self._split, self._subject, fix = self._halves.split, self._halves.subject, self._halves.fix
        self._footprint = {"directory": footprint.directory(fix), "size": footprint.size(fix)}

    def decide(self, environments: Environments, checker: Checker) -> Examination:
        """A change to several projects gives the task of the first that has one."""
        if not self._halves.tests or (self._halves.test_data and not self._halves.fix):
            reason = Reason.NO_SOURCE_CHANGES if self._halves.tests else Reason.NO_TEST_CHANGES
            evidence = listed("Only tests read these:", self._halves.test_data)
            return Examination(self._candidate.verdict(reason=reason, evidence=evidence))
        losses = []
        for route in routes(self._subject, everything=self._candidate.settings.regression == "full"):
            examination = self._follow(route, environments, checker)
            where = {"project": route.project, "ecosystem": route.ecosystem}
            examination = replace(examination, verdict=examination.verdict.model_copy(update=where))
            if examination.verdict.task:
                return examination
            losses.append(examination)
        # One project's rejection does not speak for another that could not be run.
        ours = (
            e for e in losses if e.verdict.reason and e.verdict.reason.outcome is Outcome.ENVIRONMENT_FAILURE
        )
        return next(ours, losses[0])

    def _follow(self, route: Route, environments: Environments, checker: Checker) -> Examination:
        tests = route.tests
        if isinstance(tests, Failure):
            return Examination(self._lost(Lost(tests.reason, tests.detail, tests.log)))
        ecosystem = ECOSYSTEMS[route.ecosystem]
        diagnosis = Diagnosis(ecosystem, self._subject, tests)

        def gate(rung: EnvironmentOption, environment: Environment) -> Kept | Lost:
            return RedGreen(checker, diagnosis, self._plan(tests, rung, environment.lock), environment).run()

        climbed = climb(
            ecosystem.environments(self._subject, tests.project, environments), environments, gate
        )
        rung, finding = climbed.rung, climbed.finding
        history = {"attempts": climbed.attempts, "warnings": rung.warnings}
        if isinstance(finding, Lost):
            return Examination(self._lost(finding).model_copy(update=history))
        assert isinstance(rung.lock, Lock)
        lacking = (f"The clone lacks {what}, so tasks do without it." for what in self._split.missing[:5])
        history["warnings"] = (*rung.warnings, *lacking)
        return Examination(
            self._kept(finding, self._plan(tests, rung, rung.lock)).model_copy(update=history), rung.lock
        )

    def _plan(self, tests: SelectedTests, rung: EnvironmentOption, lock: Lock) -> CheckPlan:
        settings = self._candidate.environment
        command, report_format = tests.command, tests.report_format
        if settings.test_command:
            command, report_format = with_build(settings.build_command, settings.test_command), "junit"
        return CheckPlan(
            environment=lock.key,
            test_tree=self._split.filled.tests,
            project=tests.project,
            installs=rung.installs,
            protected=self._halves.protected,
            selection=tests.selection,
            command="\n".join([*(f"( {before}\n) || exit" for before in settings.before_tests), command]),
            report_format=report_format,
            variables={**rung.variables, **settings.variables},
            limits=self._candidate.settings.limits,
        )

    def _lost(self, lost: Lost) -> Verdict:
        reason, detail = lost.reason, lost.detail
        could_be_why = reason.outcome is Outcome.ENVIRONMENT_FAILURE or reason in (
            Reason.STILL_RED,
            Reason.NO_TESTS_EXECUTED,
        )
        if self._split.missing and could_be_why:
            reason, detail = Reason.MISSING_CONTENT, f"lacks {', '.join(self._split.missing[:5])}"
        return self._candidate.verdict(
            reason=reason, detail=detail, evidence=lost.evidence, **self._footprint
        )

    def _kept(self, kept: Kept, plan: CheckPlan) -> Verdict:
        change, grades = self._candidate.change, kept.grades
        text = statement.statement(self._halves.messages)
        task = Task.model_validate(
            {
                **dict(plan),
                **vars(grades),
                **self._footprint,
                "id": _task_id(change.commit, plan.project),
                "commit": change.commit,
                "base_commit": change.parent,
                "date": change.date,
                "subject": text.partition("\n")[0][:200] or change.subject,
                "base_tree": self._split.filled.base,
                "solution_tree": self._split.filled.solution,
                "flags": statement.flags(
                    text, (line for lines in self._halves.fix.values() for line in lines.added)
                ),
                "sandbox": self._candidate.settings.sandbox.kind,
            }
        )
        files = task_files(self._repository, self._split, text)
        return self._candidate.verdict(
            task=task.model_copy(update={"content_hash": content_hash(task, files)}),
            statement=text,
            evidence=kept.evidence,
            fingerprint=footprint.fingerprint((self._halves.tests, self._halves.fix), self._subject.commit),
            **self._footprint,
        )


def _task_id(commit: str, project: str) -> str:
    slug = "".join(character if character.isascii() and character.isalnum() else "-" for character in project)
    return f"{commit[:12]}-{slug[:60]}" if project else commit[:12]
