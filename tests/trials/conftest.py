import json
import shlex

import pytest

import assay
from assay.gateway import blame
from assay.trials import trial

# Asks the model as many times as its argument says, and fails if it cannot.
_CLIENT = """\
import json, os, sys, urllib.request
for _ in range(int(sys.argv[1])):
    body = json.dumps({"model": os.environ["ASSAY_MODEL"], "messages": []}).encode()
    urllib.request.urlopen(os.environ["ASSAY_MODEL_URL"] + "/chat/completions", body).read()
"""


@pytest.fixture(scope="session")
def halves(fixture_suite):
    """The task whose fix turns `//` into `/` in src/abacus/half.py. A later task's tree holds that fix."""
    return next(task for task in assay.load_suite(fixture_suite).tasks if task.subject.startswith("Halve"))


@pytest.fixture(scope="session")
def fix():
    return "sed -i 's,//,/,' src/abacus/half.py"


@pytest.fixture(scope="session")
def configure():
    def write(folder, tools, **tables):
        """Writes assay.toml. At its price, a scripted call to the model `m` costs about a dollar."""
        named = {
            f"tools.{name}": each if isinstance(each, dict) else {"command": each}
            for name, each in tools.items()
        }
        everything = {**named, **tables, "prices.m": {"input": 1000, "output": 0, "cache_read": 0}}
        folder.mkdir(exist_ok=True)
        (folder / "assay.toml").write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
                for name, table in everything.items()
            )
        )
        return folder / "assay.toml"

    return write


@pytest.fixture(scope="session")
def asking():
    def tool(model, then, calls=1, **settings):
        command = f"python -c {shlex.quote(_CLIENT)} {calls} && {then}"
        return {"command": command, "model": "m", "endpoint": model.url, **settings}

    return tool


@pytest.fixture
def run_tools(tmp_path, fixture_suite, halves, configure, monkeypatch):
    """One trial each on the halves task, unless the options say otherwise. Gives the last trial by tool."""
    monkeypatch.setattr(trial, "PAUSES_SECONDS", (0, 0))
    monkeypatch.setattr(blame, "PAUSES_SECONDS", (0.01,) * len(blame.PAUSES_SECONDS))

    def run(tools, *python_tools, tables=None, **options):
        config = configure(tmp_path, tools, **(tables or {}))
        options = {"n": 1, "tasks": [halves.id], "sandbox": "bwrap", "jobs": 2, "config": config} | options
        finished = assay.run(fixture_suite, [*tools, *python_tools], tmp_path / "run", **options)
        return {each.tool: each for each in finished.trials}

    return run


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.filterwarnings("ignore:No tool has a model"))
