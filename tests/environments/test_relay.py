"""What a build can and cannot do through the relay. Every server is this test's own, on loopback."""

import hashlib
import http.client
import json
import os
import select
import socket
import socketserver
import subprocess
import threading
import uuid
from contextlib import ExitStack

import pytest

from assay import toolchains
from assay.ecosystems.base import RELAY_PORT, SCRIPTS, Index, Step
from assay.environments import Environments
from assay.environments.relay.authority import Authority
from assay.errors import InputError, NetworkError
from assay.records.lock import Lock
from assay.records.sandbox import Root
from assay.sandbox import OUT, open_sandbox
from assay.sandbox.network import upstream
from assay.sandbox.network.addresses import Zone
from fixtures.history import History
from tests.registries import basic, become_user, serving

SECRET = f"made-up-{uuid.uuid4().hex}"
LOGIN = basic("me", SECRET)
# Loopback addresses play the rest of the world.
PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.3"
NAMES = {"public.test": PUBLIC, "private.test": PRIVATE, "near.test": "127.0.0.1"}
CLIENT = f"""
import json, sys, urllib.error, urllib.request
answers = []
for method, url in json.loads(sys.argv[1]):
    request = urllib.request.Request(url, b"sent" if method in ("PUT", "POST") else None, method=method)
    try:
        answer = urllib.request.urlopen(request)
    except urllib.error.HTTPError as refusal:
        answer = refusal
    except OSError as error:
        answers.append([0, str(error)])
        continue
    answers.append([answer.status, answer.read().decode() + answer.headers.get("Set-Cookie", "")])
json.dump(answers, open("{OUT}/answers", "w"))
"""
SPY = f"(env; cat /proc/*/environ /proc/*/cmdline; grep -rI '' ~ /opt/assay/state /tmp) >{OUT}/seen 2>&1"
pytestmark = pytest.mark.extended


class World:
    def __init__(self, cache, stack, monkeypatch, home):
        self.cache, self._stack, self._monkeypatch, self._home = cache, stack, monkeypatch, home
        self.authority, self.sandbox = Authority(cache.scratch), "bwrap"
        python = toolchains.solve(cache, ["python 3.12.*"])
        self.lock = Lock(ecosystem="python", platform=toolchains.host_platform(), toolchain=python)

    def server(self, name="127.0.0.1", tls=True):
        return self._stack.enter_context(
            serving(NAMES.get(name, name), self.authority if tls else None, name)
        )

    def user(self, settings):
        sandbox = self._stack.enter_context(open_sandbox(self.cache, self.sandbox))
        self.environments = Environments(self.cache, sandbox)
        self.environments._toolchain_layers(self.lock)  # with this machine's own settings
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            self._monkeypatch.delenv(name)
        trust = {"~/ours.pem": self.authority.certificate, "NODE_EXTRA_CA_CERTS": "~/ours.pem"}
        become_user(self._monkeypatch, self._home, trust | settings)

    def ask(self, *requests, then="", **fields):
        listed = json.dumps([each.split() if " " in each else ["GET", each] for each in requests])
        # The addresses are given in pieces, as a package's own script would keep them from Assay.
        files = {"client.py": CLIENT.encode(), "requests": listed.replace("/", "\\/").encode()}
        script = f'python {SCRIPTS}/client.py "$(cat {SCRIPTS}/requests)"\n{then}'
        self.answer = self.environments.ask(Step(script, files, **fields), self.lock, online=True)
        assert "answers" in self.answer.files, self.answer.log
        return [tuple(each) for each in json.loads(self.answer.files["answers"])]


@pytest.fixture
def world(cache, monkeypatch, tmp_path):
    def look_up(host, *rest, real=socket.getaddrinfo, **options):
        if str(host).endswith(".test") and host not in NAMES:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(NAMES.get(host, host), *rest, **options)

    zones = {PUBLIC: Zone.PUBLIC, PRIVATE: Zone.PRIVATE}
    monkeypatch.setattr(
        upstream, "zone_of", lambda address, real=upstream.zone_of: zones.get(address, real(address))
    )
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with ExitStack() as stack:
        yield World(cache, stack, monkeypatch, tmp_path / "home")


def with_login(url):
    return url.replace("://", f"://me:{SECRET}@")


def test_a_login_is_added_outside_for_reads_of_its_own_index(world, sandbox_kind):
    world.sandbox = sandbox_kind
    index, elsewhere, near = world.server("private.test"), world.server("public.test"), world.server()
    index.pages = {
        "/simple/two": b"two",
        "/simple/moved": (302, {"Location": f"{elsewhere.url}/two.zip"}, b""),
        "/simple/echo": lambda r: (
            200,
            {"Set-Cookie": "session"},
            f"{r.headers['Authorization']} {SECRET}".encode(),
        ),
    }
    elsewhere.pages["/two.zip"], near.pages["/two"] = b"moved", b"near"
    world.user({"UV_INDEX": f"{with_login(index.url)}/simple {with_login(near.url)}"})
    answers = world.ask(
        *(f"{index.url}/simple/{name}" for name in ("two", "moved", "echo")),
        *(
            f"{near.url}/two",
            f"PUT {index.url}/simple/two",
            f"POST {index.url}/simple/",
            f"{index.url}/api/key",
        ),
        then=f"{SPY}; true",
    )
    assert answers[:4] == [(200, "two"), (200, "moved"), (200, "Basic assay assay"), (200, "near")]
    assert [request for request, login in index.logins_sent().items() if login != LOGIN] == [
        ("PUT", "/simple/two"), ("POST", "/simple/"), ("GET", "/api/key"),
    ]  # fmt: skip
    assert (elsewhere.logins_sent(), near.logins_sent()) == (
        {("GET", "/two.zip"): None},
        {("GET", "/two"): LOGIN},
    )
    seen = world.answer.files["seen"].decode(errors="replace")
    assert f"UV_INDEX={index.url}/simple" in seen
    assert SECRET not in seen
    assert LOGIN[6:] not in seen


def test_a_build_reaches_public_hosts_and_not_this_machine_or_its_network(world, sandbox_kind):
    world.sandbox = sandbox_kind
    public = [world.server("public.test", tls) for tls in (True, False)]
    shut = [
        world.server(name, tls)
        for name in ("127.0.0.1", "near.test", "private.test")
        for tls in (True, False)
    ]
    index = world.server(tls=False)
    index.pages["/moved"] = (302, {"Location": f"{shut[3].url}/a.zip"}, b"")
    for server in (*public, *shut):
        server.pages["/a.zip"] = b"a"
    world.user({"UV_INDEX": index.url, "~/.netrc": "machine 127.0.0.1 login me password made-up\n"})
    answers = world.ask(*(f"{server.url}/a.zip" for server in (*public, *shut)), f"{index.url}/moved")
    assert answers[:2] == [(200, "a")] * 2
    assert 200 not in dict(answers[2:])
    assert not [server.url for server in shut if server.requests]


def test_an_index_that_the_project_names_is_read_on_the_network_and_refused_on_this_machine(world):
    private, near = world.server("private.test"), world.server(tls=False)
    private.pages = near.pages = {"/simple/two": b"two", "/admin": b"all"}
    world.user({})
    requests = (f"{private.url}/simple/two", f"{private.url}/admin", f"PUT {private.url}/simple/two")
    answers = world.ask(*requests, indexes=(Index(f"{private.url}/simple"),))
    assert [status for status, _ in answers] == [200, 403, 403]
    with pytest.raises(InputError, match=f"needs {near.url}, which is on this machine"):
        world.ask(f"{near.url}/simple/two", indexes=(Index(f"{near.url}/simple"),))
    assert not near.requests


def test_an_index_that_fails_stops_even_a_step_that_went_on_without_it(world):
    index, distrusted = world.server(), world.server("private.test")
    distrusted.authority = Authority(world.cache.scratch)
    index.pages["/cut.zip"] = (200, {"Content-Length": 9, "Connection": "close"}, b"short")
    world.user({"UV_INDEX": f"{index.url} {distrusted.url} https://gone.test"})
    for url, words in {
        distrusted.url: "certificate is not trusted",
        "https://gone.test": "cannot be looked up",
    }.items():
        with pytest.raises(NetworkError, match=f"{url} is not answering.*{words}"):
            world.ask(f"{url}/two")
    with pytest.raises(NetworkError, match="cut short"):
        world.ask(f"{index.url}/cut.zip")
    for index.failing, fault in ((401, InputError), (429, NetworkError), (503, NetworkError)):
        with pytest.raises(fault, match=f"{index.url}.*{index.failing}"):
            world.ask(f"{index.url}/two")


def test_a_fault_that_passed_and_a_dead_address_of_a_package_stop_nothing(world):
    index, statuses = world.server(), iter((503, 200))
    index.pages["/two"] = lambda request: (next(statuses), {}, b"")
    world.user({"UV_INDEX": index.url})
    answers = world.ask(
        f"{index.url}/two", f"{index.url}/two", "https://gone.test/a", then="echo gone.test; false"
    )
    assert [status for status, _ in answers] == [503, 200, 0]
    assert not world.answer.succeeded
    assert "https://gone.test: its name cannot be looked up" in world.answer.log


def test_the_users_proxy_is_used_with_its_login_kept_outside(world):
    proxy, direct = world.server(tls=False), world.server("public.test")
    proxy.pages = {"http://far.test/a": b"far", "far.test:443": (407, {}, b"")}
    direct.pages["/a"] = b"direct"
    world.user(
        {"http_proxy": with_login(proxy.url), "https_proxy": with_login(proxy.url), "no_proxy": "public.test"}
    )
    answers = world.ask("http://far.test/a", f"{direct.url}/a", "http://near.test/a", then=f"{SPY}; true")
    assert [answers[0], answers[1], answers[2][0]] == [(200, "far"), (200, "direct"), 403]
    assert [headers["Proxy-Authorization"] for _, _, headers in proxy.requests] == [LOGIN]
    assert SECRET.encode() not in world.answer.files["seen"]
    with pytest.raises(NetworkError, match="your proxy answered 407"):
        world.ask("https://far.test/a")


class Tunnelling(socketserver.StreamRequestHandler):
    """A proxy of either kind that leads every connection to `server.target`."""

    def handle(self):
        read = self.rfile.read
        if read(1) == b"\x05":
            read(read(1)[0])
            self.wfile.write(b"\x05\x02")
            login = basic(read(read(2)[1]).decode(), read(read(1)[0]).decode())
            self.wfile.write(b"\x01\x00")
            self.server.asked.append((read(read(5)[4] + 2)[:-2].decode(), login))
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        else:
            host = self.rfile.readline().split()[1].partition(b":")[0].decode()
            self.server.asked.append((host, http.client.parse_headers(self.rfile)["Proxy-Authorization"]))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(self.server.target) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
@pytest.mark.parametrize("is_index", [True, False])
def test_tls_goes_through_the_users_proxy_to_a_name_that_only_it_knows(world, scheme, is_index):
    with (
        serving(authority=world.authority, name="far.test") as far,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnelling) as proxy,
    ):
        far.pages["/two"], proxy.target, proxy.asked = b"two", far.server_address, []
        proxy.daemon_threads = True
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        address = with_login(f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        world.user({"ALL_PROXY": address, "UV_INDEX": far.url if is_index else ""})
        assert world.ask(f"{far.url}/two") == [(200, "two")]
        assert proxy.asked == [("far.test", LOGIN)]


def test_a_page_that_is_asked_for_as_go_would_gives_only_what_go_needs(world):
    index, tag = world.server(), '<meta name="go-import" content="a git b">'
    index.pages["/account?go-get=1"] = f"<html>{tag}private</html>".encode()
    world.user({"GOPROXY": f"{with_login(index.url)}/go"})
    assert world.ask(f"{index.url}/account?go-get=1") == [(200, tag)]


def test_a_token_in_an_indexs_path_stays_outside(world):
    index, key = world.server(), "MadeUp0123456789Key"
    index.pages = {f"/{key}/simple/two": f"/{key}/files/two.zip".encode(), f"/{key}/files/two.zip": b"two"}
    world.user({"UV_INDEX": f"{index.url}/{key}/simple"})
    shown = "/assay-stand-in-000"
    answers = world.ask(
        f"{index.url}{shown}/simple/two", f"{index.url}{shown}/files/two.zip", then=f"{SPY}; true"
    )
    assert answers == [(200, f"{shown}/files/two.zip"), (200, "two")]
    assert f"UV_INDEX={index.url}{shown}/simple".encode() in world.answer.files["seen"]
    assert key.encode() not in world.answer.files["seen"]


def test_git_follows_insteadof_with_its_login_kept_outside(world, tmp_path):
    history = History(tmp_path / "two")
    history.commit("Start", {"two.txt": "two"})
    history.git("update-server-info")
    server, store = world.server("private.test"), history.folder / ".git"
    server.logins = [LOGIN]
    rule = f'[url "{with_login(server.url)}/"]\ninsteadOf = git@ours.test:\n'

    def upload_pack(*options, stdin=b""):
        command = ["git", "upload-pack", "--stateless-rpc", *options, store]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    server.pages = {
        "/two/info/refs?service=git-upload-pack": (
            200,
            {"Content-Type": "application/x-git-upload-pack-advertisement"},
            b"001e# service=git-upload-pack\n0000" + upload_pack("--advertise-refs"),
        ),
        "/two/git-upload-pack": lambda request: upload_pack(stdin=request.body),
    }
    world.user({"~/.gitconfig": rule})
    world.ask(then=f"{SPY}; git clone -q git@ours.test:two && cp two/two.txt {OUT}")
    assert world.answer.files.get("two.txt") == b"two", world.answer.log
    assert SECRET.encode() not in world.answer.files["seen"]


def test_a_kept_download_is_checked_by_hash_and_no_build_can_alter_it(world):
    index, content = world.server(), uuid.uuid4().hex * 100_000
    sha256, path = hashlib.sha256(content.encode()).hexdigest(), f"/{uuid.uuid4().hex}.zip"
    sent = []

    def page(request):
        sent.append(304 if request.headers["If-None-Match"] else 200)
        return sent[-1], {"ETag": '"1"'}, content.encode() if sent[-1] == 200 else b""

    index.pages[path] = page
    world.user({"UV_INDEX": index.url})
    assert world.ask(index.url + path) == [(200, content)]
    spoil = f"cp {SCRIPTS}/stored/* {OUT}; echo spoilt >{SCRIPTS}/stored/{sha256}"
    world.ask(then=spoil, stored=(sha256,))
    assert world.answer.files[sha256] == content.encode()
    assert world.ask(index.url + path) == [(200, content)]
    (world.cache.shared("relay/files") / sha256).write_text("damaged")
    assert world.ask(index.url + path, then=spoil, stored=(sha256,)) == [(200, content)]
    assert sha256 not in world.answer.files
    assert sent == [200, 304, 200]


def test_a_step_shares_only_until_it_seals_and_only_with_its_own_toolchain(world):
    world.user({})
    early, late = (f"http://127.0.0.1:{RELAY_PORT}/shared/{uuid.uuid4().hex}" for _ in range(2))
    answers = world.ask(
        f"PUT {early}", f"POST http://127.0.0.1:{RELAY_PORT}/seal", f"PUT {late}", shares=True
    )
    assert [status for status, _ in answers] == [200, 200, 403]
    assert [status for status, _ in world.ask(f"PUT {late}", late, early)] == [403, 404, 200]
    world.lock = world.lock.model_copy(update={"toolchain": world.lock.toolchain[::-1]})
    world.environments._toolchain_layers = lambda lock, same=world.environments._toolchain_layers: same(
        lock.model_copy(update={"toolchain": lock.toolchain[::-1]})
    )
    assert world.ask(early)[0][0] == 404


@pytest.mark.slow
def test_a_root_without_perl_is_lent_one(world):
    index = world.server()
    index.pages["/two"] = b"two"
    world.user({"UV_INDEX": index.url})
    world.environments._has_perl[Root()] = False
    assert world.ask(f"{index.url}/two", then="command -v perl") == [(200, "two")]
    assert "/opt/assay/perl/" in world.answer.log


def test_a_failed_build_is_tried_once_unless_its_cause_may_pass(world):
    tunnelled, seen = world.server("public.test"), world.server("public.test", tls=False)
    world.user({})

    def build_twice(host, status, then=""):
        """How often it ran."""
        path = f"/{uuid.uuid4().hex}"
        host.pages[path] = (status, {}, b"")
        fetch = f"python -c 'import urllib.request as r; r.urlopen(\"{host.url}{path}\")'"
        lock = world.lock.model_copy(update={"ecosystem": "custom", "setup": (f"{fetch} {then}", "exit 1")})
        for _ in range(2):
            assert world.environments.build(lock).reason == "build_failed"
        return [request[1] for request in host.requests].count(path)

    assert build_twice(seen, 404) == 1
    assert build_twice(seen, 503, then="2>/dev/null") == 2
    assert build_twice(tunnelled, 503) == 2
    assert build_twice(seen, 200, then="; kill -9 $$") == 2
