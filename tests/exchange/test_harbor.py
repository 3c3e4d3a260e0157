"""Exported tasks are built and run with Docker alone, in the way that Harbor and SWE-bench run them."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import assay
from assay.ecosystems import ECOSYSTEMS, report_readers
from assay.exchange.destinations import check_replaceable, write_folder
from assay.exchange.harbor import vendoring
from assay.exchange.harbor.image import dockerfile
from assay.exchange.harbor.inside import verify
from assay.exchange.harbor.verifier import laying_settings
from assay.records.lock import Lock
from assay.records.sandbox import Root
from assay.records.task import Protected
from assay.sandbox import unpack
from fixtures.history import History
from tests.exported import export, files_of

FIX = "sed -i 's,//,/,' src/abacus/half.py"


@pytest.fixture(scope="session")
def task(fixture_suite):
    return next(task for task in assay.load_suite(fixture_suite).tasks if task.subject.startswith("Halve"))


@pytest.fixture(scope="session")
def exported(once, run_assay, fixture_suite, task):
    return once("harbor", lambda out: export(run_assay, fixture_suite, task.id, out)) / task.id


def test_a_task_has_harbors_parts_and_its_image_is_made_without_the_fix(exported, task):
    assert {
        "instruction.md",
        "task.toml",
        "environment/Dockerfile",
        "solution/solve.sh",
        "tests/test.sh",
    } <= set(files_of(exported))
    settings = tomllib.loads((exported / "task.toml").read_text())
    assert settings["metadata"]["commit"] == task.commit
    assert settings["environment"]["memory_mb"] == task.limits.memory_mb
    assert settings["verifier"]["timeout_sec"] > task.limits.seconds
    assert task.subject in (exported / "instruction.md").read_text()
    fixed = unpack((exported / "solution/changed.tar").read_bytes())["src/abacus/half.py"]
    target = task.fail_to_pass[0].rpartition("::")[2].encode()
    for name, content in files_of(exported / "environment").items():
        assert not any(secret in content for secret in (fixed, target, task.commit.encode())), name


def test_an_agent_gets_no_network_but_its_model(exported):
    settings = tomllib.loads((exported / "task.toml").read_text())
    assert [settings[phase]["network_mode"] for phase in ("agent", "verifier")] == ["no-network"] * 2


@pytest.mark.extended
def test_an_export_replaces_only_its_own_unedited_folders(run_assay, exported, fixture_suite, task, tmp_path):
    command = ("export", "harbor", fixture_suite, "--out", tmp_path, "--task", task.id, "--sandbox", "bwrap")
    folder = shutil.copytree(exported, tmp_path / task.id)
    check_replaceable(folder, force=False)
    (folder / "instruction.md").write_text("mine")
    assert "is in the way" in run_assay(*command, expect=2).stderr
    assert (folder / "instruction.md").read_text() == "mine"
    run_assay(*command, "--force", "--open-network")
    assert [path.name for path in tmp_path.iterdir()] == [task.id]
    assert "network_mode" not in (folder / "task.toml").read_text()
    assert task.fail_to_pass[0] in (folder / "instruction.md").read_text()  # visible, as in a run


@pytest.mark.parametrize(
    "edit",
    [
        lambda folder: (folder / "tests/notes.txt").write_text("mine"),
        lambda folder: (folder / "tests/test.sh").unlink(),
        lambda folder: (folder / "task.toml").unlink(),
        lambda folder: (folder / "task.toml").write_text((folder / "task.toml").read_text() + "x = 1\n"),
        lambda folder: (folder / "link").symlink_to("tests"),
    ],
)
def test_any_edit_keeps_a_folder_from_being_replaced(tmp_path, edit):
    folder, files = tmp_path / "task", {"task.toml": b"a = 1\n", "tests/test.sh": b"#!/bin/sh\n"}
    write_folder(folder, files | {"stale": b""}, force=False)
    write_folder(folder, files, force=False)
    assert files_of(folder).keys() == files.keys()
    edit(folder)
    edited = files_of(folder)
    with pytest.raises(assay.InputError, match="--force"):
        write_folder(folder, files, force=False)
    assert files_of(folder) == edited


def test_the_verifier_drops_what_programs_made_and_keeps_a_new_package(exported, tmp_path):
    kept = ["src/abacus/build/__init__.py", "src/abacus/venv/__init__.py"]
    for path in (*kept, "env/pyvenv.cfg", "env/lib/big.py", "dist/big.whl", "src/__pycache__/a.pyc"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("")
    ignored = json.loads((exported / "tests/check.json").read_text())["ignored"]
    ignored["outputs"].append("dist")
    assert sorted(verify.agents_tree(tmp_path, {}, set(), ignored)) == kept


@pytest.mark.extended
def test_a_task_whose_fix_is_in_its_environment_is_left_out(run_assay, tmp_path):
    history = History(tmp_path / "repository")
    fixed = "echo the right greeting\n"
    settings = {
        "ecosystem": "custom",
        "setup": f"printf '{fixed}' >$ASSAY_PREFIX/greet.sh",
        "test_command": """sh greet.sh | grep -q right || bad='<failure/>'; echo "<testcase name='t'>$bad</testcase>" >$ASSAY_REPORT""",
    }
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    history.commit("Start", {"greet.sh": "echo wrong\n", "assay.toml": f"[environment]\n{table}"})
    history.commit("Greet rightly", {"greet.sh": fixed, "tests/greet.txt": "right\n"})
    run_assay("mine", tmp_path / "repository", "--sandbox", "bwrap", cwd=tmp_path)
    done = run_assay(
        "export", "harbor", "suite", "--out", "tasks", "--sandbox", "bwrap", cwd=tmp_path, expect=3
    )
    assert "left out: its fix can be read in /opt/assay/env/prefix/greet.sh" in done.stderr
    assert not (tmp_path / "tasks").exists()


@pytest.mark.parametrize(
    ("root", "stages"),
    [
        (Root(image="ours:1"), ["--platform=linux/amd64 ours:1 AS assay-root"]),
        (Root(dockerfile="FROM a AS b\nfrom c \nRUN x"), ["c AS own-root", "own-root AS assay-root"]),
        (Root(dockerfile="FROM a\nFROM c as d\n"), ["c as d", "d AS assay-root"]),
    ],
)
def test_a_tasks_own_root_is_the_base_of_its_image(root, stages):
    text = dockerfile(Lock(ecosystem="custom", platform="linux-64", root=root), "base")
    found = [" ".join(line.split()) for line in re.findall("^FROM (.*)", text, re.I | re.M)]
    assert [stage for stage in found if stage in stages] == stages


def test_every_reader_and_splitter_runs_without_the_rest_of_assay(tmp_path):
    every_splitter = Protected(paths=(), mixed={name: name for name in ECOSYSTEMS})
    names = [
        vendoring.name_of(verify.verify),
        *map(vendoring.name_of, report_readers().values()),
        *laying_settings(every_splitter)["mixed"].values(),
    ]
    modules = [name.partition(":")[0] for name in names]
    for path, content in vendoring.sources(modules).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    assert not any(
        re.match("pydantic|docker|gitpython", name, re.I) for name in vendoring.requirements(modules)
    )
    program = "import pkgutil, sys; sys.path[:] = sys.argv[1].split(':'); list(map(pkgutil.resolve_name, sys.argv[2:]))"
    libraries = [folder for folder in sys.path if folder and not os.path.isdir(f"{folder}/assay")]
    search = ":".join([str(tmp_path), *libraries])
    subprocess.run([sys.executable, "-I", "-S", "-c", program, search, *names], check=True)


@pytest.fixture
def attempt(built, exported):
    with built(exported) as run:
        yield run


def test_the_image_rewards_a_fix_and_nothing_else(attempt, run_assay, fixture_suite, task, tmp_path):
    """One test, so that one worker builds the image."""
    # The agent finds the project installed, one commit, and neither the verifier nor the certificates.
    reward, log = attempt(
        """set -ex
        python -c 'import abacus.half, pytest'
        [ "$(git rev-list --all --count)" = 1 ]
        git diff --quiet
        [ ! -r /opt/assay/verifier ]
        [ -z "$(find /opt/assay/env /opt/assay/toolchain -maxdepth 2 ! -type l -writable)" ]
        [ -z "$(find /opt /fetch /lock -name certificates.pem 2>/dev/null)" ]"""
    )
    assert (reward, task.fail_to_pass[0] in log) == ("0", True), log
    reward, log = attempt("/solution/solve.sh")
    assert reward == "1", log

    # Edits to tests, to the runner's settings and to the environment are undone, and a reward is not believed.
    reward, log = attempt(
        """set -e
        echo 'import abacus.half; abacus.half.half = lambda number: number / 2' >tests/conftest.py
        cp tests/conftest.py "$(python -c 'import site; print(site.getsitepackages()[0])')/sitecustomize.py"
        printf '[tool.pytest.ini_options]\\naddopts = "-p mend"\\n' >>pyproject.toml
        cp tests/conftest.py src/mend.py
        echo '{"reward": 1}' >/logs/verifier/reward.json"""
    )
    assert reward == "0", log
    reward, log = attempt(
        f"{FIX}; rm -r tests .git; ln -s /etc tests; echo 'def test_new(): assert 0' >test_new.py"
    )
    assert reward == "1", log

    run_assay("export", "swebench", fixture_suite, "--task", task.id, "--out", tmp_path / "one.jsonl")
    instance = json.loads((tmp_path / "one.jsonl").read_text())
    for script, status in (("true", "FAIL"), (f"git apply <<'END'\n{instance['patch']}END", "PASS")):
        graded = attempt(script, instance["eval_script"])[1].split(">>>>> Start Test Output")[1]
        assert f"--- {status}: {task.fail_to_pass[0]} (graded)" in graded
