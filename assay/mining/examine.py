"""One candidate, from its commit to its verdict. It writes nothing to the suite."""

import traceback
from collections import Counter
from dataclasses import dataclass

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.paths import is_inert, language, matcher
from assay.ecosystems.protocol import Rung, Subject, Tests
from assay.environments import Environment, Environments
from assay.errors import AssayError
from assay.gate import Checker
from assay.history import Change, MissingObjectError, Repository, Snapshot
from assay.history.hunks import changed_lines
from assay.history.store import SUBMODULE
from assay.mining import footprint, statement
from assay.mining.candidate import Candidate, Examination
from assay.mining.climb import climb
from assay.mining.diagnosis import Diagnosis
from assay.mining.findings import Kept, Lost, tail
from assay.mining.red_green import RedGreen
from assay.mining.split import split, task_files
from assay.mining.triage import DEFAULT_ECOSYSTEM
from assay.records.lock import Lock
from assay.records.task import CheckPlan, Task
from assay.records.verdict import Outcome, Reason, Verdict
from assay.suite.tasks import content_hash

MOST_CHANGED_FILES = 10_000
LARGEST_DIFF_MB = 100  # both versions of every changed file


@dataclass(frozen=True)
class Examiner:
    repository: Repository
    environments: Environments
    checker: Checker

    def examine(self, candidate: Candidate) -> Examination:
        try:
            if excess := self._excess(candidate.change):
                return Examination(candidate.verdict(reason=Reason.TOO_LARGE, detail=excess))
            return _Case(self, candidate).decide()
        except MissingObjectError as error:
            detail = "git cannot read its tree"
            return Examination(
                candidate.verdict(reason=Reason.MISSING_CONTENT, detail=detail, evidence=str(error))
            )
        except (AssayError, OSError, MemoryError):
            raise
        except Exception as error:  # noqa: BLE001 - one odd commit must not stop a night's mining for good
            detail, evidence = type(error).__name__, tail(traceback.format_exc())
            return Examination(
                candidate.verdict(reason=Reason.INTERNAL_ERROR, detail=detail, evidence=evidence)
            )

    def _excess(self, change: Change) -> str | None:
        if len(change.paths) > MOST_CHANGED_FILES:
            return f"it changes over {MOST_CHANGED_FILES:,} files"
        store = self.repository.store
        deltas = store.compare(change.parent or store.empty_tree, change.commit)
        blobs = [
            entry.oid
            for delta in deltas
            for entry in (delta.old, delta.new)
            if entry and entry.mode != SUBMODULE
        ]
        if sum(size or 0 for size in store.sizes(blobs)) > LARGEST_DIFF_MB * 1024 * 1024:
            return f"its changed files are over {LARGEST_DIFF_MB} MB"
        return None


class _Case:
    def __init__(self, examiner: Examiner, candidate: Candidate) -> None:
        self._examiner, self._candidate = examiner, candidate
        repository, change = examiner.repository, candidate.change
        assert change.parent
        self._parent, self._store = change.parent, repository.store
        self._ecosystem = ECOSYSTEMS[candidate.environment.ecosystem or DEFAULT_ECOSYSTEM]
        self._split = split(repository, candidate.protected, change.parent, change.commit)
        is_test = matcher(candidate.protected.paths)
        deltas = self._store.compare(self._split.stored.base, self._split.stored.solution)
        self._lines = changed_lines(
            self._store, [d for d in deltas if is_test(d.path) or not is_inert(d.path)]
        )
        self._fix = {path: lines for path, lines in self._lines.items() if not is_test(path)}
        self._footprint = {"directory": footprint.directory(self._fix), "size": footprint.size(self._fix)}
        self._messages = repository.messages(change.commit, change.parent)
        self._subject = Subject(
            parent=Snapshot(self._store, self._split.filled.base),
            commit=Snapshot(self._store, self._split.filled.solution),
            date=change.date,
            message="\n".join(self._messages),
            version=repository.version_at(change.parent),
            test_paths=tuple(filter(is_test, self._lines)),
            source_paths=tuple(self._fix),
            source_lines=tuple(line for lines in self._fix.values() for side in lines for line in side),
            is_test=is_test,
            settings=candidate.environment,
        )

    def decide(self) -> Examination:
        subject, environments = self._subject, self._examiner.environments
        tests = self._ecosystem.tests(subject, everything=self._candidate.settings.regression == "full")
        if lost := self._cannot_run(tests):
            return Examination(self._lost(lost))

        def gate(rung: Rung, environment: Environment) -> Kept | Lost:
            plan = self._plan(tests, rung, environment.lock)
            return RedGreen(
                self._examiner.checker, Diagnosis(self._ecosystem, subject, tests), plan, environment
            ).run()

        climbed = climb(self._ecosystem.ladder(subject, tests.project, environments), environments, gate)
        rung, finding = climbed.rung, climbed.finding
        history = {"attempts": climbed.attempts, "warnings": rung.warnings}
        if isinstance(finding, Lost):
            return Examination(self._lost(finding).model_copy(update=history))
        assert isinstance(rung.lock, Lock)
        return Examination(
            self._kept(finding, self._plan(tests, rung, rung.lock)).model_copy(update=history), rung.lock
        )

    def _cannot_run(self, tests: Tests) -> Lost | None:
        subject = self._subject
        if not any(map(self._ecosystem.runs_test_file, subject.test_paths)):
            in_tests, in_fix = (
                Counter(filter(None, map(language, paths)))
                for paths in (subject.test_paths, subject.source_paths)
            )
            if foreign := (in_tests + in_fix if not tests.selection else in_tests & in_fix):
                return Lost(Reason.UNSUPPORTED_LANGUAGE, foreign.most_common(1)[0][0])
        if not tests.selection:
            return Lost(
                Reason.NO_TESTS_EXECUTED, "no test uses the changed files", "\n".join(subject.test_paths[:20])
            )
        return None

    def _plan(self, tests: Tests, rung: Rung, lock: Lock) -> CheckPlan:
        settings = self._candidate.environment
        return CheckPlan(
            environment=lock.key,
            test_tree=self._split.filled.tests,
            project=tests.project,
            installs=rung.installs,
            protected=self._candidate.protected,
            selection=tests.selection,
            command="\n".join(
                [*(f"( {command}\n) || exit" for command in settings.before_tests), tests.command]
            ),
            report_format=tests.report_format,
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
        files = task_files(self._examiner.repository, self._split, text)
        return self._candidate.verdict(
            task=task.model_copy(update={"content_hash": content_hash(task, files)}),
            statement=text,
            evidence=kept.evidence,
            fingerprint=footprint.fingerprint(self._lines, self._subject.commit),
            **self._footprint,
        )


def _task_id(commit: str, project: str) -> str:
    slug = "".join(character if character.isascii() and character.isalnum() else "-" for character in project)
    return f"{commit[:12]}-{slug[:60]}" if project else commit[:12]
