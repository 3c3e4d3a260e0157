import json
from contextlib import closing

import pytest

from assay.audit import audit_rows, audit_task
from assay.history import Entry, ObjectStore
from assay.history.store import FILE
from assay.records.task import Protected, Task

TESTS = Protected(paths=("*test*",))


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with closing(ObjectStore(tmp_path_factory.mktemp("objects"))) as opened:
        yield opened


@pytest.fixture(scope="session")
def task_of(store):
    """Three real trees. Every test whose name is in `targets` is one, and `kept` passed on both sides."""

    def make(parent, tests, fix, targets=("test_it",), kept=(), red_by="assertion", excluded=()):
        trees = [store.empty_tree]
        for files in (parent, tests, fix):
            entries = {path: Entry(FILE, store.write(text.encode())) for path, text in files.items()}
            trees.append(store.edit(trees[-1], entries))
        named = dict(zip(("base_tree", "test_tree", "solution_tree"), trees[1:], strict=True))
        return Task.model_construct(
            id="t",
            fail_to_pass=targets,
            pass_to_pass=kept,
            red_by=red_by,
            excluded=excluded,
            protected=TESTS,
            **named,
        )

    return make


@pytest.fixture(scope="session")
def audited(store, task_of):
    return lambda statement, *files, **graded: audit_task(store, task_of(*files, **graded), statement)


@pytest.fixture
def audited_row(store, task_of, tmp_path):
    """The same change, of which only the two patches are known."""

    def audit(statement, *files, **graded):
        task = task_of(*files, **graded)
        row = {
            "instance_id": "t",
            "problem_statement": statement,
            "test_patch": store.patch(task.base_tree, task.test_tree).decode(),
            "patch": store.patch(task.test_tree, task.solution_tree).decode(),
            "FAIL_TO_PASS": json.dumps(task.fail_to_pass),
        }
        (tmp_path / "rows.jsonl").write_text(json.dumps(row))
        return audit_rows(tmp_path / "rows.jsonl")[0]

    return audit
