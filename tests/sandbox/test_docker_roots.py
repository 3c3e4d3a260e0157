import base64
import io
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docker
import pytest

from assay.errors import InputError, SandboxError
from assay.records.sandbox import Root
from assay.sandbox import Job, open_sandbox
from assay.sandbox.docker.dockerfiles import bases, instructions, refuse_host_network
from assay.sandbox.docker.proxies import PROXY_VARIABLES
from assay.sandbox.protocol import PROBE
from tests.sandbox.image_builds import check_image_builds


def test_a_dockerfile_and_system_packages_make_the_root_out_of_reach_of_the_host(docker_engine, cache):
    with open_sandbox(cache, "docker") as sandbox:
        check_image_builds(sandbox, docker_engine)


@pytest.mark.parametrize(
    "lines",
    [
        "ADD http://mirror.invalid/a /a",
        "\ufeff  add $ADDRESS /a",
        "RUN true\r\nAD\\\r\n# note\r\n\r\nD $ADDRESS /a",
        "# escape=`\nRUN echo \\\nADD $ADDRESS /a",
        "ONBUILD ADD $ADDRESS /a",
        "RUN --mount=type=tmpfs,target=/a --network=host true",
    ],
)
def test_what_the_engine_would_do_on_the_hosts_network_is_refused(lines):
    refuse_host_network(instructions("# ADD a b\nRUN git \\\n  add .\nRUN --network=none true\n"))
    with pytest.raises(InputError, match="own network"):
        refuse_host_network(instructions(lines))


def test_the_images_that_a_dockerfile_starts_from_are_found():
    text = 'ARG V="12"\nFROM --platform=$P debian:${V} AS One\nARG V=1\nfrom one\nFROM scratch\nFROM go:$V'
    assert bases(instructions(text)) == ["debian:12", "go:12"]
    with pytest.raises(InputError, match="cannot tell which image"):
        bases(["FROM ${V:-debian}"])


def test_a_base_images_onbuild_add_is_refused(docker_engine, cache):
    with open_sandbox(cache, "docker") as sandbox:
        recipe = f"FROM {sandbox.info.image}\nONBUILD ADD missing-{uuid.uuid4().hex} /a\n"
        base = docker_engine.images.build(fileobj=io.BytesIO(recipe.encode()), rm=True)[0].id
        for root in (Root(image=base), Root(dockerfile=f"FROM {base}\n")):
            with pytest.raises(InputError, match="own network"):
                sandbox.image(root)
    docker_engine.api.remove_image(base)


@pytest.mark.slow
def test_the_default_root_gets_its_packages_through_the_relay(docker_engine, cache, monkeypatch):
    with open_sandbox(cache, "docker") as sandbox:
        recipe = f"FROM {sandbox.info.image}\nRUN dpkg --purge less # {uuid.uuid4().hex}\n"
    base = docker_engine.images.build(fileobj=io.BytesIO(recipe.encode()), rm=True, network_mode="none")[0].id
    monkeypatch.setenv("ASSAY_DOCKER_BASE", base)
    with open_sandbox(cache, "docker") as sandbox:
        assert sandbox.run(Job("less --version", PROBE), io.BytesIO()).succeeded
        docker_engine.api.remove_image(sandbox.info.image, force=True)


def test_an_engine_that_ignores_the_builds_network_builds_nothing(docker_engine, cache, monkeypatch):
    build = docker.APIClient.build
    with open_sandbox(cache, "docker") as sandbox:
        monkeypatch.setattr(
            docker.APIClient, "build", lambda api, **given: build(api, **given | {"network_mode": "host"})
        )
        with pytest.raises(SandboxError, match="cannot keep an image build off"):
            sandbox.image(Root(dockerfile=f"FROM {sandbox.info.image}\nRUN echo {uuid.uuid4()}\n"))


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
            f"git ls-remote {scheme}://mirror.invalid/{uuid.uuid4().hex}" for scheme in ("http", "https")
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
