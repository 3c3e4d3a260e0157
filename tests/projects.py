"""Small Python projects for tests. Those with the same dependencies share one environment."""

import json
from pathlib import Path

from fixtures.abacus import manifest
from fixtures.history import History


def start(folder, files=None, **options):
    history = History(folder, **options)
    base = {
        "pyproject.toml": manifest(),
        "src/abacus/__init__.py": "",
        "tests/test_base.py": "def test_base(): pass\n",
    }
    history.commit("Start", {**base, **(files or {})})
    return history


def fix(history, name, extra_tests="", head="", files=None):
    """Commit a module, then a fix to it with a test that needs the fix. Returns the fix's hash."""
    history.commit(f"Break {name}", {f"src/abacus/{name}.py": "FIXED = False\n"})
    test = (
        f"{head}\nfrom abacus.{name} import FIXED\n\ndef test_target():\n    assert FIXED\n\n{extra_tests}\n"
    )
    changes = {f"src/abacus/{name}.py": "FIXED = True\n", f"tests/test_{name}.py": test}
    return history.commit(f"Fix {name}", {**changes, **(files or {})})


def read_json(path):
    return json.loads(Path(path).read_text())


def by_subject(suite):
    return {commit["subject"]: commit for commit in read_json(suite / "yield.json")["commits"]}


def task_of(suite, subject):
    commit = by_subject(suite)[subject]
    verdict = read_json(suite / "verdicts" / f"{commit['commit']}.json")
    assert commit["outcome"] == "kept", verdict
    return read_json(suite / "tasks" / commit["task"] / "task.json")


def names(tests):
    return sorted(test.split("::", 1)[1] for test in tests)
