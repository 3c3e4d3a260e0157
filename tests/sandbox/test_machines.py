"""Engines and kernels that people really have. A faulty engine is played by a server on a socket of ours."""

import base64
import hashlib
import io
import json
import socketserver
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from assay.errors import InputError, SandboxError
from assay.sandbox import Job, cgroups, host_root, open_sandbox, user_namespaces
from assay.sandbox.docker import engine as docker_engine
from assay.sandbox.protocol import PROBE

INFO = {"OSType": "linux", "NCPU": 2, "MemoryLimit": True, "PidsLimit": True, "CpuCfsQuota": True}
LIMITED = "toomanyrequests: You have reached your pull rate limit."


class Engine(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers))
        status, body = next(answer for part, answer in self.server.answers.items() if part in self.path)
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def engine(monkeypatch, tmp_path):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,
        socketserver.ThreadingUnixStreamServer(f"{short}/socket", Engine) as server,
    ):
        server.requests, server.address = [], f"unix://{short}/socket"
        server.answers = {
            "/version": (200, {"ApiVersion": "1.41"}),
            "/info": (200, INFO),
            "/containers/json": (200, []),
            "/containers/create": (500, {"message": "unknown mount option"}),
            "/images/json": (200, []),
            "/images/create": (429, {"message": LIMITED}),
            "/images/": (200, {"Id": "sha256:0"}),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(docker_engine, "usual_sockets", list)
        monkeypatch.setenv("DOCKER_HOST", server.address)
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
        (tmp_path / "config.json").write_text("{}")
        yield server
        server.shutdown()


def failure(cache, kind=SandboxError):
    with pytest.raises(kind) as raised, open_sandbox(cache, "docker"):
        pass
    return str(raised.value)


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({}, "unknown mount option"),
        ({"MemoryLimit": False}, "cannot limit"),
        ({"CgroupVersion": "1", "SecurityOptions": ["name=rootless"]}, "needs cgroup v2"),
    ],
)
def test_auto_passes_over_an_engine_that_cannot_run_jobs_and_says_why(engine, cache, caplog, info, cause):
    engine.answers["/info"] = (200, INFO | info)
    with open_sandbox(cache) as sandbox:
        assert sandbox.info.kind == "bwrap"
    assert cause in caplog.text


def test_auto_says_nothing_where_there_is_no_engine(engine, cache, caplog, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST")
    with open_sandbox(cache) as sandbox:
        assert (sandbox.info.kind, caplog.text) == ("bwrap", "")


@pytest.mark.parametrize("answer", [(429, {"message": LIMITED}), (200, {"error": LIMITED})])
@pytest.mark.parametrize("base", ["", "example.invalid/base"])
def test_a_rate_limited_pull_is_named(engine, cache, monkeypatch, answer, base):
    monkeypatch.setenv("ASSAY_DOCKER_BASE", base)
    monkeypatch.setattr("os.geteuid", lambda: 1000)  # root would make a base itself
    engine.answers |= {"/images/create": answer, "/images/": (404, {"message": "No such image"})}
    message = failure(cache)
    assert LIMITED in message
    assert "docker login" in message


def test_a_stale_credential_helper_holds_up_no_pull_and_is_named(engine, cache, monkeypatch, tmp_path):
    login = {"example.invalid": {"auth": base64.b64encode(b"made:up").decode()}}
    (tmp_path / "config.json").write_text(json.dumps({"credsStore": "gone", "auths": login}))
    monkeypatch.setenv("ASSAY_DOCKER_BASE", "example.invalid/base")
    engine.answers |= {"/images/create": (404, {"message": "denied"}), "/images/": (404, {"message": "none"})}
    assert "docker-credential-gone" in failure(cache, InputError)
    [sent] = [headers["X-Registry-Auth"] for path, headers in engine.requests if "/images/create" in path]
    assert json.loads(base64.urlsafe_b64decode(sent))["password"] == "up"


def test_the_current_context_chooses_the_engine(engine, cache, monkeypatch, tmp_path):
    monkeypatch.delenv("DOCKER_HOST")
    (tmp_path / "config.json").write_text('{"currentContext": "colima"}')
    assert "context 'colima' is missing" in failure(cache)
    folder = tmp_path / "contexts/meta" / hashlib.sha256(b"colima").hexdigest()
    folder.mkdir(parents=True)
    context = {"Name": "colima", "Metadata": {}, "Endpoints": {"docker": {"Host": engine.address}}}
    (folder / "meta.json").write_text(json.dumps(context))
    with open_sandbox(cache, "docker") as sandbox:
        assert sandbox.info.image == "sha256:0"


def test_no_right_to_the_socket_is_named(engine):
    Path(engine.server_address).chmod(0)
    connect = "from assay.sandbox.docker.engine import connect; connect()"
    # In a user namespace of its own, even root is bound by a file's mode.
    done = subprocess.run(
        ["unshare", "--user", sys.executable, "-c", connect], capture_output=True, text=True
    )
    assert f"no right to use the Docker engine at {engine.address}" in done.stderr
    assert "usermod" in done.stderr


@pytest.mark.parametrize(
    ("setting", "value", "command"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "sudo apparmor_parser -r"),
        ("user/max_user_namespaces", "0", "sudo sysctl -w user.max_user_namespaces="),
    ],
)
def test_a_denied_user_namespace_is_explained(run_denied, tmp_path, setting, value, command):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    message = run_denied()
    assert "setting up uid map" in message
    assert command in message


@pytest.fixture
def run_denied(cache, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(user_namespaces, "SETTINGS", tmp_path)

    def run():
        with pytest.raises(SandboxError) as raised, open_sandbox(cache, "bwrap"):
            pass
        return str(raised.value)

    return run


def test_version_2_groups_need_memory_and_processes_but_no_cpu_controller(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "remove", lambda folder: None)
    under, folder = dict.fromkeys(cgroups.CONTROLLERS, tmp_path), tmp_path / "job"
    with pytest.raises(FileNotFoundError), cgroups.group(under, "job", PROBE):
        pass
    for name in ("memory.max", "pids.max"):
        (folder / name).touch()
    with cgroups.group(under, "job", PROBE) as group:
        assert [(folder / name).read_text() for name in ("memory.max", "pids.max")] == [str(64 << 20), "32"]
        assert group.breached() is None
        (folder / "memory.events").write_text("low 0\nhigh 0\nmax 9\noom 1\noom_kill 1\n")
        assert group.breached() == "memory"


def test_settings_under_usr_are_hidden(cache, tmp_path, monkeypatch):
    usr = tmp_path / "usr"
    for name in ("etc/npmrc", "pip.conf", "app/.env", "share/maven/conf/settings.xml", "share/zoneinfo/UTC"):
        (usr / name).parent.mkdir(parents=True, exist_ok=True)
        (usr / name).touch()
    # The host's own programs come first, and our /usr/share covers the host's.
    arguments = [*host_root.system_arguments(), *host_root.system_arguments(tmp_path)]
    monkeypatch.setattr(host_root, "system_arguments", lambda: arguments)
    with open_sandbox(cache, "bwrap") as sandbox:
        listing = "find /usr/etc /usr/pip.conf /usr/app /usr/share -type f 2>/dev/null"
        assert sandbox.run(Job(listing, PROBE), io.BytesIO()).log == "/usr/share/zoneinfo/UTC\n"
