"""Assay as a user gets it: installed outside the checkout, with only the dependencies that it declares."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from fixtures.history import History
from tests import projects

PROJECT = Path(__file__).parents[2]
pytestmark = pytest.mark.extended
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, cwd, **variables):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=CLEAN | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


@pytest.fixture(scope="module")
def home(once):
    """A virtual environment with the wheel, and beside it the package as installed from a git URL."""

    def install(folder):
        source = {f"assay/{path}": content for path, content in files_in(PROJECT / "assay").items()}
        source |= {
            name: (PROJECT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")
        }
        history = History(folder / "source")
        history.commit("Assay", source)
        history.check_out()
        call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
        pip = (sys.executable, "-m", "pip", "--python", folder / "venv", "--quiet")
        call(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", "./source", cwd=folder)
        (wheel,) = (folder / "dist").iterdir()
        call(*pip, "install", "--no-compile", "--constraint", PROJECT / "constraints.txt", wheel, cwd=folder)
        call(*pip, "install", "--no-deps", "--target", "from-git", f"git+file://{folder}/source", cwd=folder)
        shutil.rmtree(folder / "source")

    return once("installed", install)


def test_the_wheel_and_a_git_url_both_hold_every_file(home):
    (from_wheel,) = home.glob("venv/lib/*/site-packages/assay")
    assert files_in(from_wheel) == files_in(PROJECT / "assay")
    assert files_in(home / "from-git/assay") == files_in(PROJECT / "assay")


GUIDE_TOOLS = """
[tools.claude]
command = "python $ASSAY_TOOL_DIR/agent.py && sed -i s/False/True/ src/abacus/one.py"
folder = "{agent}"
model = "scripted"
endpoint = "{url}"

[tools.aider]
command = "python $ASSAY_TOOL_DIR/agent.py"
folder = "{agent}"
model = "scripted"
endpoint = "{url}"

[tools.in-house]
command = "true"
seat_usd = 40

[prices.scripted]
input = 3
output = 15
"""


def test_every_command_of_the_guide_runs_in_order(home, cache, tmp_path):
    """With scripted tools under the guide's names."""
    history = projects.start(tmp_path / "code/project")
    projects.fix(history, "one")
    unwanted = projects.fix(history, "two")
    guide = (PROJECT / "docs/guide.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", guide, re.S))
    script = script.replace("~/", f"{tmp_path}/").replace("77481e", unwanted[:6])
    work = tmp_path / "work"
    work.mkdir()
    variables = {"PATH": f"{home}/venv/bin:{os.environ['PATH']}", "DOCKER_HOST": f"unix://{tmp_path}/none"}
    with scripted_model(lambda question: Say("No idea.")) as model:
        agent = PROJECT / "fixtures/demonstration/agent"
        (work / "assay.toml").write_text(GUIDE_TOOLS.format(agent=agent, url=model.url))
        printed = call("bash", "-euxc", script, cwd=work, **variables)

    trials = [json.loads(line) for line in (work / "run/trials.jsonl").read_text().splitlines()]
    assert Counter((trial["tool"], trial["solved"]) for trial in trials) == {
        ("claude", True): 5,
        ("ground-truth", True): 1,
        **{(tool, False): 1 for tool in ("aider", "in-house", "naive", "null")},
    }
    assert "$800" in printed  # twenty seats
    for page in ("suite/yield.html", "review.html", "report.html", "to-share.html"):
        assert "<style" in (work / page).read_text()


def test_every_module_imports_without_the_extras(home, tmp_path):
    """But for the programs that run inside a sandbox, and the code that only a cluster runs."""
    script = """if True:
        import importlib, pkgutil, assay
        for module in pkgutil.walk_packages(assay.__path__, "assay."):
            if ".inside" not in module.name and "__main__" not in module.name:
                try:
                    importlib.import_module(module.name)
                except ModuleNotFoundError as error:
                    print(error.name)
    """
    lacking = call(home / "venv/bin/python", "-c", script, cwd=tmp_path).split()
    assert set(lacking) <= {"distributed", "dask", "cloudpickle"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("assay va", "validate"), ("assay mine x --wal", "--walk"), ("assay mine x --walk co", "commits")],
)
def test_bash_completes_commands_flags_and_choices(home, tmp_path, typed, offered):
    script = f"""
        eval "$(_ASSAY_COMPLETE=bash_source assay)"
        COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        $(complete -p assay | sed -E 's/.*-F ([^ ]+).*/\\1/') assay
        echo "${{COMPREPLY[@]}}"
    """
    path = f"{home}/venv/bin:{os.environ['PATH']}"
    assert call("bash", "-c", script, cwd=tmp_path, PATH=path).split() == [offered]
