"""Interruptions and faults, done for real: no verdict is lost, and the same command gives the same suite."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fixtures.history import History
from fixtures.samples.python import SAMPLE as PYTHON
from tests.projects import by_subject, fix, read_json, start

pytestmark = pytest.mark.extended

SLOW = "def test_slow():\n    time.sleep(0.5)"


def build(folder):
    history = start(folder)
    for name in ("one", "two", "three"):
        fix(history, name, SLOW, "import time")


@pytest.fixture(scope="module")
def repository(once):
    return once("survival", build)


@pytest.fixture(scope="module")
def reference(once, run_assay, repository):
    """The suite from one undisturbed mine."""

    def get(kind="bwrap"):
        return once(
            f"survival-{kind}",
            lambda out: run_assay("mine", repository, "--out", out, "--sandbox", kind, "--jobs", 3),
        )

    return get


def fingerprint(suite):
    return read_json(suite / "suite.json")["content_hash"], read_json(suite / "yield.json")["commits"]


def verdicts(suite):
    return {path.name: path.stat().st_mtime_ns for path in suite.glob("verdicts/*.json")}


def wait_for(condition, process=None):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.02)
    return found


def start_mining(repository, suite, kind="bwrap", env=None):
    """Returns once there is one verdict."""
    command = [
        sys.executable,
        "-m",
        "assay",
        "mine",
        repository,
        "--out",
        suite,
        "--sandbox",
        kind,
        "--jobs",
        "1",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env)
    wait_for(lambda: verdicts(suite), process)
    return process


def scratch_of(process):
    (lock,) = (Path(file.path) for file in psutil.Process(process.pid).open_files() if "owner-" in file.path)
    return lock.parent.parent / "scratch" / lock.name.removeprefix("owner-")


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("sandbox_kind", "stop"),
    [
        ("bwrap", signal.SIGINT),
        ("bwrap", signal.SIGKILL),
        pytest.param("docker", signal.SIGINT, marks=pytest.mark.slow),
        pytest.param("docker", signal.SIGKILL, marks=pytest.mark.slow),
    ],
    indirect=["sandbox_kind"],
)
def test_a_stopped_mine_resumes_and_leaves_nothing(
    run_assay, repository, reference, tmp_path, request, sandbox_kind, stop
):
    suite = tmp_path / "suite"
    process = start_mining(repository, suite, sandbox_kind)
    scratch = scratch_of(process)

    def sandboxes():
        if sandbox_kind == "docker":
            owned = {"label": f"assay.owner={scratch.name}"}
            return request.getfixturevalue("docker_engine").api.containers(all=True, filters=owned)
        return [
            child
            for child in psutil.Process(process.pid).children(recursive=True)
            if child.ppid() != process.pid
        ]

    running = wait_for(lambda: _or_nothing(sandboxes), process)
    process.send_signal(stop)
    process.communicate()
    assert process.returncode == (130 if stop == signal.SIGINT else -9)
    assert stop == signal.SIGKILL or not scratch.exists()
    saved = verdicts(suite)
    assert "unfinished mine" in run_assay("validate", suite, expect=2).stderr
    assert "--timeout" in run_assay("mine", repository, "--out", suite, "--timeout", 5, expect=2).stderr

    run_assay("mine", repository, "--out", suite)
    assert saved.items() <= verdicts(suite).items()
    assert fingerprint(suite) == fingerprint(reference(sandbox_kind))
    assert not scratch.exists()
    assert not (sandboxes() if sandbox_kind == "docker" else list(filter(alive, running)))
    assert not list(Path("/sys/fs/cgroup").glob(f"pids/assay-{scratch.name}-*"))


def _or_nothing(look):
    try:
        return look()
    except psutil.NoSuchProcess:
        return None


def test_a_second_mine_on_one_folder_is_refused_and_a_resumed_one_keeps_its_revision(
    run_assay, repository, reference, tmp_path
):
    copy = shutil.copytree(repository, tmp_path / "copy")
    process = start_mining(copy, tmp_path / "suite")
    process.send_signal(signal.SIGSTOP)
    assert "Another `assay mine`" in run_assay("mine", copy, "--out", tmp_path / "suite", expect=2).stderr
    process.kill()
    process.communicate()
    subprocess.run(["git", "-C", copy, "update-ref", "refs/heads/main", "main~2"], check=True)
    run_assay("mine", copy, "--out", tmp_path / "suite")
    assert fingerprint(tmp_path / "suite") == fingerprint(reference())


def test_mining_again_costs_only_the_new_commits(run_assay, repository, reference, tmp_path):
    suite = tmp_path / "suite"
    run_assay("mine", repository, "--out", suite, "--rev", "main~2", "--sandbox", "bwrap")
    saved = verdicts(suite)
    assert "Examining candidates: 1\n" in run_assay("mine", repository, "--out", suite).stderr
    assert saved.items() < verdicts(suite).items()
    assert fingerprint(suite) == fingerprint(reference())
    assert "Examining" not in run_assay("mine", repository, "--out", suite, "--limit", 1, "--prune").stderr
    assert len(list(suite.glob("tasks/*"))) == 1
    assert "Examining" not in run_assay("mine", repository, "--out", suite).stderr
    assert "3 of 3 tasks valid" in run_assay("validate", suite).stdout


def test_the_users_git_settings_change_nothing(run_assay, repository, reference, tmp_path):
    copy = shutil.copytree(repository, tmp_path / "copy")
    settings = (
        "[color]\nui = always\n[diff]\nnoprefix = true\nexternal = false\n[core]\nautocrlf = true\n"
        f"hooksPath = {tmp_path}\nfsmonitor = {tmp_path}/hook\n[log]\nshowSignature = true\n[tar]\numask = 777\n"
    )
    for name in ("hook", "reference-transaction", "post-index-change"):
        (tmp_path / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / ".gitconfig").write_text(settings)
    with (copy / ".git/config").open("a") as config:
        config.write(settings)
    variables = {
        "HOME": str(tmp_path),
        "GIT_DIFF_OPTS": "--unified=0",
        "GIT_DIR": "/absent",
        "GIT_INDEX_FILE": "/absent",
    }
    run_assay("mine", copy, "--out", tmp_path / "suite", "--sandbox", "bwrap", env=variables)
    assert fingerprint(tmp_path / "suite") == fingerprint(reference())
    assert not (tmp_path / "ran").exists()


def with_own_mounts(script):
    return subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", script], capture_output=True, text=True
    )


def test_a_full_disk_loses_nothing(repository, reference, tmp_path):
    """The suite goes on a small file system of its own, which fills up and is then given room."""
    (disk := tmp_path / "disk").mkdir()
    mine = f"{sys.executable} -m assay mine {repository} --out {disk}/suite --sandbox bwrap --jobs 1"
    script = (
        f"mount -t tmpfs -o size=36k tmpfs {disk}; {mine}; echo first $? $(ls {disk}/suite/verdicts | wc -l) >&2; "
        f"mount -o remount,size=9m {disk} && {mine} && cp -r {disk}/suite {tmp_path}"
    )
    done = with_own_mounts(script)
    assert done.returncode == 0, done.stderr
    first, _, second = done.stderr.partition("first 3 ")
    assert "No space left on device" in first, done.stderr
    assert int(second[0]) > 0
    assert f"Examining candidates: {3 - int(second[0])}" in second or second[0] == "3"
    assert fingerprint(tmp_path / "suite") == fingerprint(reference())


def test_a_full_disk_under_an_installer_is_a_fault_and_no_verdict(tmp_path, cache):
    """The first mine fetches the toolchain. The second one's build goes on after a write has failed."""
    history = History(tmp_path / "repo")
    history.commit("Start", PYTHON.start)
    history.commit("Fix", {**PYTHON.tests, **PYTHON.fix})
    mine = f"{sys.executable} -m assay mine {tmp_path}/repo --sandbox bwrap --out {tmp_path}"
    (tmp_path / "big.toml").write_text(
        f'[environment]\nsetup = "head -c 50M /dev/zero | cat >big; true # {tmp_path}"'
    )
    done = with_own_mounts(
        f"{mine}/warm && mount -t tmpfs -o size=20m tmpfs {cache.root}/scratch && "
        f"{mine}/suite --config {tmp_path}/big.toml"
    )
    assert done.returncode == 3, done.stdout + done.stderr
    assert "Free some space" in done.stderr
    assert not verdicts(tmp_path / "suite")


@pytest.mark.slow
def test_an_engine_that_goes_away_is_a_fault_and_no_verdict(
    run_assay, repository, reference, tmp_path, docker_engine
):
    """The mine reaches the engine through a relay, so that only this test loses it."""
    relay = subprocess.Popen(
        [
            sys.executable,
            Path(__file__).with_name("relay.py"),
            tmp_path / "d",
            docker_engine.api._custom_adapter.socket_path,
        ]
    )
    try:
        wait_for((tmp_path / "d").exists, relay)
        process = start_mining(
            repository, tmp_path / "suite", "docker", {**os.environ, "DOCKER_HOST": f"unix://{tmp_path}/d"}
        )
        owned = {"label": f"assay.owner={scratch_of(process).name}"}
        wait_for(lambda: docker_engine.api.containers(filters=owned), process)
    finally:
        relay.kill()
        relay.wait()
    assert "Docker engine" in process.communicate()[1]
    assert process.returncode == 3
    run_assay("mine", repository, "--out", tmp_path / "suite")
    assert fingerprint(tmp_path / "suite") == fingerprint(reference("docker"))
    assert not docker_engine.api.containers(all=True, filters=owned)


def partial_clone(repository, blobs, folder):
    upload = "--upload-pack=git -c uploadpack.allowFilter=true upload-pack"
    options = ("--quiet", "--bare", f"--filter=blob:{blobs}", upload)
    History(folder / "holder").git("clone", *options, f"file://{repository}", str(folder / "partial"))
    return folder / "partial"


def test_a_partial_clone_names_what_it_lacks(run_assay, repository, tmp_path):
    run_assay("mine", partial_clone(repository, "none", tmp_path), "--sandbox", "bwrap", cwd=tmp_path)
    assert read_json(tmp_path / "suite/yield.json")["environment_failures"] == {"missing_content": 3}


def test_a_clone_without_large_files_loses_only_the_commits_that_need_them(run_assay, tmp_path):
    history = start(tmp_path / "whole", {"film.gif": "x" * 9000})
    fix(history, "plain")
    fix(history, "reading", head="open('film.gif').close()")
    fix(history, "changing", files={"film.gif": "y" * 9000})
    clone = partial_clone(history.folder, "limit=8k", tmp_path)
    said = run_assay("mine", clone, "--sandbox", "bwrap", cwd=tmp_path).stdout
    commits = by_subject(tmp_path / "suite")
    reasons = [commits[f"Fix {name}"]["reason"] for name in ("plain", "reading", "changing")]
    assert reasons == [None, "missing_content", "missing_content"]
    assert commits["Fix reading"]["detail"] == "lacks the file film.gif"
    assert "The clone lacks the file film.gif" in said
    assert "1 of 1 task" in run_assay("validate", "suite", cwd=tmp_path).stdout
