import base64
import io
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assay.config.environment import LimitSettings
from assay.errors import InputError
from assay.records.sandbox import Root
from assay.sandbox import Job, open_sandbox
from assay.sandbox.docker_proxies import PROXY_VARIABLES
from assay.sandbox.protocol import PROBE


def test_a_dockerfile_and_system_packages_make_the_root(docker_engine, cache):
    with open_sandbox(cache, "docker") as sandbox:
        root = Root(dockerfile=f"FROM {sandbox.info.image}\nENV NOTE=ours\n", system_packages=("hello",))
        job = Job("hello --greeting=$NOTE", LimitSettings().resolve(None), root=root)
        assert sandbox.run(job, io.BytesIO()).log == "ours\n"
        assert sandbox.image(root).id != sandbox.info.image
        with pytest.raises(InputError, match="failed to build"):
            sandbox.image(Root(dockerfile=f"FROM {sandbox.info.image}\nRUN false\n"))


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Proxy-Authorization"])
        self.send_error(404)

    do_CONNECT = do_GET


def test_a_build_gets_through_a_proxy_and_no_build_image_or_job_holds_its_login(
    docker_engine, cache, tmp_path, monkeypatch
):
    secret = uuid.uuid4().hex
    with open_sandbox(cache, "docker") as sandbox:
        base = sandbox.info.image
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.logins, address = [], f"127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        for name in PROXY_VARIABLES:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", f"http://variable:{secret}@{address}")
        configured = dict.fromkeys(("httpsProxy", "ftpProxy"), f"http://file:{secret}@{address}")
        settings = {"proxies": {"default": configured}, "credsStore": "gone"}
        (tmp_path / "config.json").write_text(json.dumps(settings))
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        fetch = "; ".join(
            f"git ls-remote {scheme}://{address}/{uuid.uuid4().hex}" for scheme in ("http", "https")
        )
        root = Root(dockerfile=f"FROM {base}\nRUN {fetch}; env >/seen\n")
        with open_sandbox(cache, "docker") as sandbox:
            job = Job("cat /seen; echo in the job; env; cat /proc/*/environ", PROBE, root=root)
            built, running = sandbox.run(job, io.BytesIO()).log.split("in the job")
            image = sandbox.image(root).id
        proxy.shutdown()
    stored = json.dumps([docker_engine.api.history(image), docker_engine.api.inspect_image(image)])
    docker_engine.api.remove_image(image, force=True)
    assert {base64.b64decode(login.split()[1]).decode() for login in proxy.logins} == {
        f"variable:{secret}",
        f"file:{secret}",
    }
    assert "http_proxy=http://" in built
    assert secret not in built + running + stored
    assert "proxy=" not in (running + stored).lower()


def test_an_engine_with_no_cpu_controller_keeps_a_job_to_its_cores(docker_engine, cache, monkeypatch):
    info = docker_engine.info() | {"CpuCfsQuota": False}
    monkeypatch.setattr("docker.DockerClient.info", lambda client: info)
    with open_sandbox(cache, "docker") as sandbox:
        quota = "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null"
        cores, limit, *_ = sandbox.run(Job(f"nproc; {quota}", PROBE), io.BytesIO()).log.split()
    assert cores == "1"
    assert limit in ("max", "-1")
