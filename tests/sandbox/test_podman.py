"""A real Podman service of the test's own. With DOCKER_HOST set to one, test_conformance.py runs on it too."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import docker
import pytest

from assay.cache import open_cache
from assay.sandbox import open_sandbox
from assay.sandbox.docker.images import BOOTSTRAPPED
from tests.projects import fix, read_json, start
from tests.sandbox.image_builds import check_image_builds

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("podman"), reason="needs Podman")]


@contextlib.contextmanager
def service():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # Podman's defaults may be above what a build machine allows, and crun refuses hybrid control groups.
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        limits = [f"nofile={files}:{files}", "nproc=4096:4096"]
        Path(folder, "settings").write_text(f"[containers]\ndefault_ulimits = {json.dumps(limits)}\n")
        runtime = ["--runtime", "runc"] if shutil.which("runc") else []
        podman = ["podman", "--root", f"{folder}/root", "--runroot", f"{folder}/run", *runtime]
        command = [*podman, "system", "service", "--time", "0", f"unix://{folder}/socket"]
        with subprocess.Popen(
            command, env={**os.environ, "CONTAINERS_CONF": f"{folder}/settings"}
        ) as process:
            try:
                while not Path(folder, "socket").exists():
                    assert process.poll() is None
                    time.sleep(0.1)
                yield f"unix://{folder}/socket"
            finally:
                process.terminate()
                process.wait()
                subprocess.run([*podman, "rmi", "--all", "--force"], capture_output=True)
                subprocess.run(["umount", f"{folder}/root/overlay"], capture_output=True)


def test_a_task_is_mined_and_scored_on_podman(run_assay, docker_engine, cache, tmp_path):
    with open_sandbox(cache, "docker"):  # makes the base, which is quicker to copy than to make again
        base = docker_engine.api.get_image(BOOTSTRAPPED)
    history = start(tmp_path / "repository")
    fix(history, "one")
    (tmp_path / "tools.toml").write_text(
        '[tools.right]\ncommand = "sed -i s/False/True/ src/abacus/one.py"\n[tools.idle]\ncommand = "true"\n'
    )
    with service() as address:
        with contextlib.closing(docker.DockerClient(address, timeout=900)) as podman:
            podman.images.load(base)
        options = {"cwd": tmp_path, "env": {"DOCKER_HOST": address}}
        assert "Warning: using" not in (log := run_assay("mine", history.folder, **options).stderr), log
        run_assay("run", "suite", "--config=tools.toml", "--tool=right", "--tool=idle", "-n1", **options)
    assert read_json(tmp_path / "suite/suite.json")["settings"]["sandbox"]["kind"] == "docker"
    trials = map(json.loads, (tmp_path / "run/trials.jsonl").read_text().splitlines())
    solved = {trial["tool"]: trial["outcome"] == "solved" for trial in trials}
    assert solved == {"right": True, "idle": False, "ground-truth": True, "null": False}


def test_an_image_build_on_podman_is_out_of_reach_of_the_host(docker_engine, cache, monkeypatch):
    with open_sandbox(cache, "docker"):
        base = docker_engine.api.get_image(BOOTSTRAPPED)
    with service() as address, contextlib.closing(docker.DockerClient(address, timeout=900)) as podman:
        podman.images.load(base)
        monkeypatch.setenv("DOCKER_HOST", address)
        with open_cache() as own, open_sandbox(own, "docker") as sandbox:
            check_image_builds(sandbox, podman)
