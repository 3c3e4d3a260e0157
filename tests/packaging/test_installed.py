"""Assay as a user gets it: installed outside the checkout, with only the dependencies that it declares."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_it_mines_validates_runs_and_reports(home, tmp_path):
    projects.fix(projects.start(tmp_path / "repo"), "one")
    (tmp_path / "assay.toml").write_text('[tools.sed]\ncommand = "sed -i s/False/True/ src/abacus/one.py"\n')
    assay = home / "venv/bin/assay"
    call(assay, "mine", "repo", "--sandbox", "bwrap", cwd=tmp_path)
    call(assay, "validate", "suite", cwd=tmp_path)
    call(assay, "run", "suite", "--tool", "sed", "-n", 1, "--require-pass", cwd=tmp_path)
    assert "sed" in call(assay, "report", "run", "--format", "html", cwd=tmp_path)
    assert "<style" in (tmp_path / "suite/yield.html").read_text()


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
    [("assay va", "validate"), ("assay mine x --wa", "--walk"), ("assay mine x --walk co", "commits")],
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
