"""Exporting a task, then building and running it with Docker alone, as Harbor and SWE-bench do."""

import contextlib
import uuid
from functools import partial

from docker.errors import APIError

from assay.cache import open_cache
from assay.environments import network
from assay.records.sandbox import Root
from assay.sandbox import open_sandbox, pack
from assay.sandbox.docker.images import BOOTSTRAPPED


def export(run_assay, suite, task_id, out):
    out.mkdir()
    options = ["--task", task_id, "--tests", "hidden", "--base", BOOTSTRAPPED, "--sandbox", "bwrap"]
    if certificates := network.from_host().files.get("certificates.pem"):
        (out / "trusted.pem").write_bytes(certificates)
        options += ["--ca-bundle", out / "trusted.pem"]
    run_assay("export", "harbor", suite, "--out", out, *options)
    return out / task_id


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def builder(engine):
    """Gives `built(exported)`. Builds share their stages, gigabytes in all, so those are removed last."""
    logs = []
    try:
        yield partial(_built, engine, logs)
    finally:
        for stage in engine.api.images(quiet=True, filters={"dangling": True}):
            if f"---> {stage.removeprefix('sha256:')[:12]}" in "".join(logs):
                with contextlib.suppress(APIError):  # another worker may be building on it
                    engine.api.remove_image(stage)


@contextlib.contextmanager
def _built(engine, logs, exported):
    """Gives `attempt(script)`, which runs the script as the agent and returns the reward and the log."""
    with open_cache() as cache, open_sandbox(cache, "docker") as sandbox:
        sandbox.image(Root())  # which bootstraps the base
    tag = f"assay-test-task:{uuid.uuid4().hex}"
    build = engine.api.build(
        str(exported / "environment"), tag, network_mode="host", forcerm=True, decode=True
    )
    log = "".join(event.get("stream") or event.get("error") or "" for event in build)
    logs.append(log)
    assert engine.images.list(tag), log[-3000:]
    try:
        yield lambda script, verify=None: _attempt(engine, tag, exported, script, verify)
    finally:
        engine.images.remove(tag, noprune=True)


def _attempt(engine, image, exported, script, verify):
    container = engine.containers.run(image, "sleep 900", detach=True, network_mode="none")
    try:
        container.exec_run("install -d -m 777 /logs/verifier")
        if "solve.sh" in script:
            container.put_archive("/", _packed(exported, "solution"))
        agent = container.exec_run(["bash", "-c", script], user="assay")
        assert agent.exit_code == 0, agent.output.decode()
        container.put_archive(
            "/", pack({"eval.sh": verify.encode()}) if verify else _packed(exported, "tests")
        )
        log = container.exec_run(["bash", "-c", "/eval.sh" if verify else "/tests/test.sh"]).output.decode()
        return container.exec_run("sh -c 'cat /logs/verifier/reward.*'").output.decode().strip(), log
    finally:
        container.remove(force=True)


def _packed(exported, folder):
    return pack({f"{folder}/{name}": content for name, content in files_of(exported / folder).items()})
