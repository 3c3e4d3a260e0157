"""Running a task's variants: proving them once, on the parent and the real fix, and then on a tool's tree."""

import math
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from pydantic import TypeAdapter

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.file_kinds import is_inert
from assay.ecosystems.paths import relative
from assay.gate import Checked, lay_tests
from assay.history import Delta, Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.base import digest
from assay.records.run import SCORING_RULES
from assay.records.sandbox import Ceiling
from assay.syntax import Grammar, grammar_for, outline
from assay.trials.prepare import PreparedTask
from assay.variants import oracle
from assay.variants.candidates import candidates
from assay.variants.given import given_values
from assay.variants.oracle import Observations, Proof
from assay.variants.targets import ChangedFile, TargetTest, find_targets
from assay.variants.variant import OTHER_INPUTS, Kind, Variant, with_variants
from assay.workers import WorkerContext, retrying

LARGEST_FILE = 1 << 20  # a larger one is data, or generated
_MOST_UNCHANGED, _MOST_CHANGED = 40, 120  # copies
_SHORTEST_LIMIT_SECONDS, _LIMIT_SHARE = 60, 30
_TRIES = 5
_SHARE_AFTER_TIME_OUT = 6
_PROOFS = TypeAdapter(dict[int, Proof])

Seen = dict[Variant, Observations]


@dataclass(frozen=True)
class VariedTests:
    context: WorkerContext
    prepared: PreparedTask
    graded_seconds: float

    @cached_property
    def fix(self) -> list[ChangedFile]:
        return self.source_files(self.prepared.task.solution_tree)

    @cached_property
    def targets(self) -> list[TargetTest]:
        store, task = self.context.store, self.prepared.task
        old, new = store.entries(task.base_tree), store.entries(task.test_tree)
        changed = [delta.path for delta in store.compare(task.base_tree, task.test_tree)]
        # A test in an untouched file can go from red to green too.
        files = {test.partition("::")[0] for test in task.fail_to_pass}
        named = [posixpath.join(task.project, path) for path in task.selection if path in files]
        listing = self.prepared.listing
        others = filter(self.prepared.is_test, new) if listing and not listing.repository else named
        paths = dict.fromkeys((*changed, *others))
        return find_targets(
            self._files(Delta(path, old.get(path), new.get(path)) for path in paths), task.fail_to_pass
        )

    def laid(self, tree: str) -> str:
        task = self.prepared.task
        return lay_tests(self.context.store, task.protected, task.test_tree, tree)

    def source_files(self, tree: str) -> list[ChangedFile]:
        """What a tree changes in the parent, once its own edits to tests are undone."""
        return self._files(self.context.store.compare(self.prepared.task.test_tree, self.laid(tree)))

    def with_files(self, tree: str, files: Mapping[str, bytes]) -> str:
        store, laid = self.context.store, self.laid(tree)
        modes = {path: entry.mode for path, entry in store.entries(laid).items()}
        return store.edit(laid, {path: Entry(modes[path], store.write(text)) for path, text in files.items()})

    def proved(self) -> dict[Variant, Proof]:
        """Made by the first trial that needs them, and kept in the cache, which no tool can see."""
        task, given = self.prepared.task, given_values(self.prepared.statement, self.fix, self._new_data())
        variants = candidates(self.targets, given)
        if not variants:
            return {}

        def build(folder: Path) -> None:
            proofs = {variants.index(variant): proof for variant, proof in self._prove(variants).items()}
            (folder / "proofs.json").write_bytes(_PROOFS.dump_json(proofs))

        texts = [(variant.kind.name, variant.may_matter, variant.text) for variant in variants]
        key = digest(task.content_hash, self.prepared.environment.key, SCORING_RULES, texts)[:32]
        stored = self.context.cache.entry("variants", key, build) / "proofs.json"
        return {variants[index]: proof for index, proof in _PROOFS.validate_json(stored.read_bytes()).items()}

    def _new_data(self) -> Iterator[str]:
        store = self.context.store
        for delta in self.prepared.fix:
            if not (_grammar(delta.path) or is_inert(delta.path)):
                old, new = (_content(store, entry).splitlines() for entry in (delta.old, delta.new))
                yield from (line.decode(errors="replace") for line in set(new) - set(old))

    def _prove(self, variants: Sequence[Variant]) -> dict[Variant, Proof]:
        """Three runs, as a rule. Only a copy that the parent fails and the real fix passes is varied."""
        task = self.prepared.task
        controls = [each for each in variants if each.kind is Kind.CONTROL]
        unchanged = [each for each in variants if each.kind in (Kind.RENAMED, Kind.PART)][:_MOST_UNCHANGED]
        never_loads = task.red_by == "load" and len({each.path for each in variants}) == 1
        parent = {} if never_loads else self._run_what_loads(task.test_tree, unchanged)
        bases = {each.name: parent.get(each, {}) for each in unchanged}
        red = {name for name, seen in bases.items() if not oracle.passes_all(seen)}
        changed = [each for each in variants if each.base in red][:_MOST_CHANGED]
        tried = [*controls, *(each for each in unchanged if each.name in red), *changed]
        real = self._run_what_loads(task.solution_tree, tried)
        sound = red & {each.name for each, seen in real.items() if any(o.passed for o in seen.values())}
        present = {name for name in sound if not all(o.is_absent for o in bases[name].values())}
        inputs = [each for each in real if each.kind in OTHER_INPUTS and each.base in present]
        parent |= self._run_what_loads(task.test_tree, inputs)
        proofs = {}
        for variant, seen in real.items():
            base = variant.base or variant.name
            proof = oracle.prove(variant, seen, parent.get(variant, {}), bases.get(base, {}))
            if proof and (base in sound or variant in controls):
                proofs[variant] = proof
        return oracle.best(proofs, len(proofs))

    def _run_what_loads(self, tree: str, variants: list[Variant]) -> Seen:
        """A variant that does not compile, or does not end, takes the others with it, and so is dropped."""
        for tries_left in reversed(range(_TRIES)):
            if not variants:
                break
            checked, files = self._check(tree, variants)
            seen = self._observe(variants, checked, files)
            faulty = oracle.blamed(variants, "\n".join(checked.report.load_errors.values()), files)
            if not faulty and any(seen.values()):
                return seen
            # With nothing to go by, or few tries left, the changed copies go, and then all but the controls.
            changed = [each for each in variants if each.base]
            copies = [each for each in variants if each.kind is not Kind.CONTROL]
            faulty += {2: changed, 1: copies}.get(tries_left, [])
            if checked.ceiling is Ceiling.TIME and not faulty:  # the targets may only be slow
                faulty = changed[len(changed) // _SHARE_AFTER_TIME_OUT :]
            faulty = faulty or changed or copies or variants
            variants = [each for each in variants if each not in faulty]
        return {}

    def run(self, tree: str, variants: Sequence[Variant], alone: bool = False) -> Seen:
        return self._observe(variants, *self._check(tree, variants, alone))

    def _check(
        self, tree: str, variants: Sequence[Variant], alone: bool = False
    ) -> tuple[Checked, dict[str, bytes]]:
        """Also gives the test files as they were run."""
        store, task = self.context.store, self.prepared.task
        tests, edits = Snapshot(store, task.test_tree), {}
        outlines = {target.path: target.code for target in self.targets}
        for path in {variant.path for variant in variants}:
            content = with_variants(outlines[path], [v for v in variants if v.path == path], alone)
            edits[path] = Entry(tests.files[path].mode, store.write(content))
        narrowed = relative(sorted(edits), task.project)
        seconds = min(
            task.limits.seconds, max(_SHORTEST_LIMIT_SECONDS, math.ceil(_LIMIT_SHARE * self.graded_seconds))
        )
        plan = task.model_copy(
            update={
                "test_tree": store.edit(task.test_tree, edits),
                "selection": narrowed if set(narrowed) <= set(task.selection) else task.selection,
                "limits": task.limits.model_copy(update={"seconds": seconds}),
            }
        )
        # Untrusted, so that no build of a variant is kept where a tool could come upon it.
        check = partial(self.context.checker.check, plan, self.prepared.environment, tree, trusted=False)
        laid = Snapshot(store, lay_tests(store, task.protected, plan.test_tree, tree))
        return retrying(check, self.context.cache.cancellation), {
            path: laid.read(path) or b"" for path in edits
        }

    def _observe(self, variants: Sequence[Variant], checked: Checked, files: Mapping[str, bytes]) -> Seen:
        grammars = {target.path: target.code.grammar for target in self.targets}
        return {
            each: oracle.observe(each, checked.report, grammars[each.path], files[each.path])
            for each in variants
        }

    def _files(self, deltas: Iterable[Delta]) -> list[ChangedFile]:
        store, files = self.context.store, []
        for delta in deltas:
            grammar = _grammar(delta.path)
            if grammar and (content := _content(store, delta.new)):
                files.append(ChangedFile(delta.path, _content(store, delta.old), outline(grammar, content)))
        return files


def _content(store: ObjectStore, entry: Entry | None) -> bytes:
    content = store.read(entry.oid) if entry and entry.mode.startswith(FILE[:3]) else b""
    return content if len(content) <= LARGEST_FILE else b""


def _grammar(path: str) -> Grammar | None:
    return grammar_for(path, (grammar for each in ECOSYSTEMS.values() for grammar in each.grammars))
