"""One candidate, from its two halves to its verdict."""

from dataclasses import replace

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.junit import with_build
from assay.ecosystems.paths import is_inert, matcher
from assay.ecosystems.protocol import Failure, Rung, Subject, Tests
from assay.ecosystems.routing import Route, routes
from assay.environments import Environment, Environments
from assay.gate import Checker, holds_inline_tests
from assay.history import Repository, Snapshot
from assay.history.hunks import changed_lines
from assay.mining import footprint, statement
from assay.mining.candidate import Candidate, Examination
from assay.mining.climb import climb
from assay.mining.diagnosis import Diagnosis
from assay.mining.findings import Kept, Lost
from assay.mining.red_green import RedGreen
from assay.mining.split import split, task_files
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Task
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite.tasks import content_hash


class Case:
    def __init__(self, repository: Repository, candidate: Candidate) -> None:
        self._repository, self._candidate = repository, candidate
        store, change, protected = repository.store, candidate.change, candidate.protected
        assert change.parent
        self._parent = change.parent
        self._split = split(repository, protected, change.parent, change.commit)
        is_test, trees = matcher(protected.paths), self._split.stored
        tests, fix = store.compare(trees.base, trees.tests), store.compare(trees.tests, trees.solution)
        self._tests = changed_lines(
            store, [d for d in tests if is_test(d.path) or holds_inline_tests(protected, d.path)]
        )
        self._fix = changed_lines(store, [delta for delta in fix if not is_inert(delta.path)])
        self._footprint = {"directory": footprint.directory(self._fix), "size": footprint.size(self._fix)}
        self._messages = repository.messages(change.commit, change.parent)
        self.subject = Subject(
            parent=Snapshot(store, self._split.filled.base),
            commit=Snapshot(store, self._split.filled.solution),
            date=change.date,
            message="\n".join(self._messages),
            version=repository.version_at(change.parent),
            test_paths=tuple(self._tests),
            source_paths=tuple(self._fix),
            source_lines=tuple(line for lines in self._fix.values() for side in lines for line in side),
            is_test=is_test,
            settings=candidate.environment,
        )

    def decide(self, environments: Environments, checker: Checker) -> Examination:
        """A change to several projects gives the task of the first that has one."""
        losses = []
        for route in routes(self.subject, everything=self._candidate.settings.regression == "full"):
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
        diagnosis = Diagnosis(ecosystem, self.subject, tests)

        def gate(rung: Rung, environment: Environment) -> Kept | Lost:
            return RedGreen(checker, diagnosis, self._plan(tests, rung, environment.lock), environment).run()

        climbed = climb(ecosystem.ladder(self.subject, tests.project, environments), environments, gate)
        rung, finding = climbed.rung, climbed.finding
        history = {"attempts": climbed.attempts, "warnings": rung.warnings}
        if isinstance(finding, Lost):
            return Examination(self._lost(finding).model_copy(update=history))
        assert isinstance(rung.lock, Lock)
        return Examination(
            self._kept(finding, self._plan(tests, rung, rung.lock)).model_copy(update=history), rung.lock
        )

    def _plan(self, tests: Tests, rung: Rung, lock: Lock) -> CheckPlan:
        settings = self._candidate.environment
        command, report_format = tests.command, tests.report_format
        if settings.test_command:
            command, report_format = with_build(settings.build_command, settings.test_command), "junit"
        return CheckPlan(
            environment=lock.key,
            test_tree=self._split.filled.tests,
            project=tests.project,
            installs=rung.installs,
            protected=self._candidate.protected,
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
        text = statement.statement(self._messages)
        task = Task.model_validate(
            {
                **dict(plan),
                **vars(grades),
                **self._footprint,
                "id": _task_id(change.commit, plan.project),
                "commit": change.commit,
                "base_commit": self._parent,
                "date": change.date,
                "subject": text.partition("\n")[0][:200] or change.subject,
                "base_tree": self._split.filled.base,
                "solution_tree": self._split.filled.solution,
                "flags": statement.flags(
                    text, (line for lines in self._fix.values() for line in lines.added)
                ),
                "sandbox": self._candidate.settings.sandbox.kind,
            }
        )
        files = task_files(self._repository, self._split, text)
        return self._candidate.verdict(
            task=task.model_copy(update={"content_hash": content_hash(task, files)}),
            statement=text,
            evidence=kept.evidence,
            fingerprint=footprint.fingerprint((self._tests, self._fix), self.subject.commit),
            **self._footprint,
        )


def _task_id(commit: str, project: str) -> str:
    slug = "".join(character if character.isascii() and character.isalnum() else "-" for character in project)
    return f"{commit[:12]}-{slug[:60]}" if project else commit[:12]
