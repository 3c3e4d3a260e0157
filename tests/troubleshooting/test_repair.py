"""`assay repair`, with a real tool and gateway. Only the model is scripted."""

import json
import shlex
import shutil

import pytest

import assay
from assay.config import EnvironmentSettings
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.history import Entry, ObjectStore, Snapshot
from assay.troubleshooting.proposals import RefusedProposalError, read_proposal
from tests.projects import by_subject, fix, start

KEY = "made-up-key-123"
CLIENT = """\
import json, os, urllib.request
prompt = open(os.environ["ASSAY_PROMPT_FILE"]).read() + repr(os.environ)
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]}).encode()
url = os.environ["ASSAY_MODEL_URL"] + "/v1/chat/completions"
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})))
open("assay.toml", "w").write(reply["choices"][0]["message"]["content"])
open("conftest.py", "w").write("raise SystemExit")
"""
NEEDS_A_REGION = "import os\nREGION = os.environ['ABACUS_REGION']\n"
CURE = '[environment.variables]\nABACUS_REGION = "north"'


def build(folder):
    history = start(folder / "repo", {"src/abacus/__init__.py": NEEDS_A_REGION, ".gitignore": "*.toml\n"})
    history.commit("Test it", {"tests/test_base.py": "import abacus\ndef test_base(): pass\n"})
    fix(history, "one")
    fix(history, "two")
    report = assay.mine(history.folder, folder / "suite", config=settle(folder), sandbox="bwrap", jobs=1)
    assert (report.kept, sum(report.environment_failures.values())) == (0, 2)


def settle(folder, tools=""):
    """One environment, so that no time goes on trying others."""
    (folder / "assay.toml").write_text(f'[environment]\npython = "3.12"\ncutoff = "2024-03-01"\n{tools}')
    return folder / "assay.toml"


@pytest.fixture
def repairing(once, tmp_path, run_assay):
    """Gives what the command printed, and the prompts that reached the model. A call costs about a dollar."""

    def repair(replies, *options, expect=0, lost=None):
        lost, replies = lost or once("repair", build), iter(replies)
        if not (tmp_path / "suite").exists():
            shutil.copytree(lost / "suite", tmp_path / "suite")
        with scripted_model(lambda question: Say(next(replies)), key=KEY) as model:
            tool = {"command": f"python -c {shlex.quote(CLIENT)}", "model": "m", "endpoint": model.url}
            lines = [f"{name} = {json.dumps(value)}" for name, value in tool.items()]
            prices = "[prices.m]\ninput = 1000\noutput = 0\ncache_read = 0"
            settle(tmp_path, "\n".join(["[tools.fixer]", *lines, 'api_key_env = "FIXER_KEY"', prices]))
            arguments = ("repair", "suite", lost / "repo", "--tool", "fixer", *options)
            said = run_assay(*arguments, cwd=tmp_path, env={"FIXER_KEY": KEY}, expect=expect).stdout
        return said, [question.body["messages"][0]["content"] for question in model.questions]

    return repair


@pytest.mark.extended
def test_settings_that_pass_the_gate_are_kept_marked_and_paid_for_once(repairing, once, tmp_path, run_assay):
    said, prompts = repairing(['[environment]\nbefore_tests = ["true"]', CURE])
    assert "Repaired 2 of 2 commits" in said
    assert len(prompts) == 2
    assert "KeyError: 'ABACUS_REGION'" in prompts[0]
    assert "`before_tests` is not taken" in prompts[1]
    assert KEY not in "".join(prompts)

    suite = tmp_path / "suite"
    task = by_subject(suite)["Fix one"]["task"]
    assert assay.load_suite(suite).task(task).fail_to_pass == ("tests/test_one.py::test_target",)
    run_assay("mine", once("repair", build) / "repo", "--out", suite, "--retry", cwd=tmp_path)
    assay.run(suite, ["ground-truth"], out=tmp_path / "run", n=1, tasks=[task])
    run_assay("export", "swebench", suite, "--out", tmp_path / "rows.jsonl", "--tests", "visible")
    shown = [
        *(run_assay("tasks", *words).stdout for words in (("list", suite), ("show", suite, task))),
        run_assay("explain", suite, task).stdout,
        *(assay.report(each, format="markdown") for each in (suite, tmp_path / "run")),
        *(assay.report(each, format="markdown", redact=True) for each in (suite, tmp_path / "run")),
        (tmp_path / "rows.jsonl").read_text(),
    ]
    assert all("(model-labelled)" in text.replace("\\", "") for text in shown)
    assert repairing([]) == ("No commit was lost to anything that settings could mend.\n", [])


@pytest.mark.slow
def test_settings_that_do_not_help_change_nothing_and_the_budget_holds(repairing, once, tmp_path):
    useless = '[environment.variables]\nTZ = "Europe/Oslo"'
    said, prompts = repairing([useless] * 9, "--attempts", 5, "--budget", 0.5, expect=1)
    assert (len(prompts), "Repaired 0 of 2" in said) == (1, True)
    for name in ("suite.json", "yield.json"):
        assert (tmp_path / "suite" / name).read_bytes() == (
            once("repair", build) / "suite" / name
        ).read_bytes()


@pytest.mark.extended
def test_settings_that_break_only_the_parent_give_no_task(repairing, tmp_path):
    """The commit changes no behaviour. Under the variable, the gate alone would see red and then green."""
    code = "import os\ndef one():\n    return int(os.environ.get('ABACUS_ONE', 1))\n"
    test = "from abacus import one\ndef test_one():\n    assert one() == 1\n"
    history = start(tmp_path / "lost/repo", {"src/abacus/__init__.py": code, "tests/test_one.py": test})
    tidied = {
        "src/abacus/__init__.py": "def one():\n    return 1\n",
        "tests/test_one.py": f"# ABACUS_ONE\n{test}",
    }
    commit = history.commit("Tidy", tidied)
    assay.mine(history.folder, tmp_path / "lost/suite", config=settle(tmp_path), sandbox="bwrap")
    replies = ['[environment.variables]\nABACUS_ONE = "2"']
    repairing(replies, "--commit", commit, "--attempts", 1, expect=1, lost=tmp_path / "lost")
    assert "also fail on the untouched parent" in (tmp_path / f"suite/repairs/{commit}.log").read_text()
    assert not assay.load_suite(tmp_path / "suite").tasks


@pytest.fixture
def tree(tmp_path):
    store = ObjectStore(tmp_path)
    text = store.write(b"ABACUS_REGION NODE_OPTIONS BASH_ENV PYTHONPATH FIXER_KEY ASSAY_REPORT")
    yield Snapshot(store, store.edit(store.empty_tree, {"notes": Entry("100644", text)}))
    store.close()


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        *(
            (f'{key} = "x"', f"`{key}` is not taken")
            for key in ("test_command", "setup", "test_globs", "image")
        ),
        ('dockerfile = "/etc/hostname"', "`dockerfile` is not taken"),
        ('replace_indexes = { "a" = "b" }', "`replace_indexes` is not taken"),
        ('[tools.other]\ncommand = "true"', r"\[tools\] is not taken"),
        ('packages = ["acme-private-helper"]', "not a well-known public package"),
        ('constraints = ["numpy @ file:///tmp/numpy.whl"]', "is given an address"),
        ('conda_packages = ["elsewhere::jq"]', "not a conda package"),
        ('services = [{ kind = "redis", options = ["--dir", "/out"] }]', "has `options`"),
        *((f'variables.{name} = "x"', "steers") for name in ("NODE_OPTIONS", "BASH_ENV", "PYTHONPATH")),
        ('variables.ASSAY_REPORT = "x"', "steers"),
        ('variables.ABACUS_REGION = "$HOME"', "not one plain word"),
        ('variables.FIXER_KEY = "x"', "secrets"),
        ('variables.ABACUS_REGION = "FIXER_KEY"', "secrets"),
        ('variables.UNHEARD_OF = "x"', "no file of the repository names"),
        ("python = 3.9", "in quotes"),
        ("", "sets nothing"),
    ],
)
def test_a_proposal_may_only_choose_what_is_installed(tree, setting, why):
    with pytest.raises(RefusedProposalError, match=why):
        read_proposal(f"[environment]\n{setting}".encode(), tree, {"FIXER_KEY"})


def test_the_users_own_settings_stand(tree):
    text = '[environment]\npython = "3.9"\ncutoff = 2020-01-02\npackages = ["numpy<2"]\nvariables.TZ = "GMT"'
    own = EnvironmentSettings(python="3.11", packages=("six",), variables={"TZ": "UTC"})
    merged = read_proposal(text.encode(), tree, ()).on_top_of(own)
    assert (merged.python, merged.cutoff, merged.variables) == ("3.11", "2020-01-02", {"TZ": "UTC"})
    assert merged.packages == ("six", "numpy<2")
