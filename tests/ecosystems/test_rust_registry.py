"""A project with a Cargo.lock, whose crate comes from a registry on loopback that wants a token."""

import gzip
import hashlib
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import assay
from assay.sandbox import pack
from fixtures.history import History
from tests.projects import by_subject, task_of

pytestmark = pytest.mark.extended

TOKEN = f"secret-{uuid.uuid4().hex}"
PACKAGE = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
CRATE = gzip.compress(
    pack(
        {
            "two-1.0.0/Cargo.toml": PACKAGE.format("two").encode(),
            "two-1.0.0/src/lib.rs": b"pub const N: u8 = 2;",
        }
    )
)
CHECKSUM = hashlib.sha256(CRATE).hexdigest()
RELEASE = {"name": "two", "vers": "1.0.0", "deps": [], "features": {}, "cksum": CHECKSUM, "yanked": True}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        settings = {"dl": f"http://{self.headers['Host']}/crates", "auth-required": True}
        pages = {"/config.json": json.dumps(settings).encode(), "/3/t/two": json.dumps(RELEASE).encode()}
        allowed = self.headers["Authorization"] == TOKEN
        self.send_response(200 if allowed else 401)
        self.end_headers()
        self.wfile.write(pages.get(self.path, CRATE) if allowed else b"")

    def log_message(self, *arguments):
        pass


def source(number):
    return f'pub const N: u8 = {number};\n#[test]\nfn is_two() {{ assert_eq!(N, two::N, "not {number}") }}\n'


def lock_file(index, checksum):
    return (
        'version = 3\n[[package]]\nname = "abacus"\nversion = "1.0.0"\ndependencies = ["two"]\n'
        f'[[package]]\nname = "two"\nversion = "1.0.0"\nsource = "{index}"\nchecksum = "{checksum}"\n'
    )


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def mine(folder):
        with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            index = f"sparse+http://127.0.0.1:{server.server_port}/"
            mirror = f'[source.crates-io]\nreplace-with = "near"\n[source.near]\nregistry = "{index}near/"\n'
            history = History(folder / "repo")
            start = {
                ".cargo/config.toml": f'[registries.ours]\nindex = "{index}"\n{mirror}',
                "Cargo.toml": PACKAGE.format("abacus"),
                "src/lib.rs": "pub const N: u8 = 1;\n",
            }
            history.commit("Start", start)
            needs = (
                PACKAGE.format("abacus") + '[dev-dependencies]\ntwo = { version = "1", registry = "ours" }\n'
            )
            fix = {"Cargo.toml": needs, "Cargo.lock": lock_file(index, CHECKSUM), "src/lib.rs": source(2)}
            history.commit("Add a crate", fix)
            history.commit(
                "Expect another", {"Cargo.lock": lock_file(index, "0" * 64), "src/lib.rs": source(3)}
            )
            flags = ("--out", folder / "suite", "--sandbox", "bwrap", "--jobs", 1)
            run_assay("mine", folder / "repo", *flags, env={"CARGO_REGISTRIES_OURS_TOKEN": TOKEN})
            server.shutdown()

    return once("rust-registry", mine) / "suite"


def test_both_sides_build_with_the_locked_crate_though_it_is_yanked(suite):
    task, loaded = task_of(suite, "Add a crate"), assay.load_suite(suite)
    assert (task["fail_to_pass"], task["red_by"]) == (["src/lib.rs::is_two"], "assertion")
    assert [package.name for package in loaded.lock(loaded.task(task["id"])).packages] == ["two"]


def test_a_crate_with_another_hash_is_refused(suite):
    assert by_subject(suite)["Expect another"]["reason"] == "build_failed"


def test_the_token_is_stored_nowhere(suite):
    assert not [path for path in suite.rglob("*") if path.is_file() and b"secret-" in path.read_bytes()]
