"""Each real client takes a private package from a loopback registry that demands a login."""

import base64
import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import uuid
import zipfile

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.paths import matcher
from assay.ecosystems.routing import test_half as half_of
from assay.environments import Environments
from assay.environments.relay.authority import Authority
from assay.errors import InputError, NetworkError
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.sandbox import STATE, open_sandbox
from fixtures.history import History
from tests.projects import by_subject, read_json, task_of
from tests.registries import basic, become_user, serving

SECRET = f"made-up-{uuid.uuid4().hex}"
LOGINS = (basic("me", SECRET), f"Bearer {SECRET}", SECRET)
# What it finds becomes part of the environment, and so of the cache.
SPY = f"(env; cat /proc/*/environ /proc/*/cmdline; grep -rIi -e made-up- -e {LOGINS[0][6:18]} ~ {STATE} /tmp /work) >/out/seen 2>&1 || true; cat /out/seen >>{STATE}/seen"
OTHER_LOGINS = {
    "~/.netrc": f"machine code.example.test login me password {SECRET}\n",
    "~/.cargo/credentials.toml": f'[registry]\ntoken = "{SECRET}"\n',
    "NPM_TOKEN": SECRET,
}
pytestmark = pytest.mark.extended


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


# Each fills the registry, and gives the ecosystem, the user's settings, the project's files and its fix.


def uv(registry):
    setup = f"import os, setuptools\nos.system({SPY!r})\nsetuptools.setup(name='our-two', version='1.0', py_modules=['our_two'])\n"
    content = tar({"our_two-1.0/our_two.py": "TWO = 2\n", "our_two-1.0/setup.py": setup})
    file = {
        "filename": "our_two-1.0.tar.gz",
        "url": "/files/our_two-1.0.tar.gz",
        "upload-time": "2020-01-01T00:00:00Z",
    }
    page = {
        "meta": {"api-version": "1.1"},
        "name": "our-two",
        "files": [{**file, "hashes": {"sha256": hashlib.sha256(content).hexdigest()}}],
    }
    registry.pages["/simple/our-two/"] = (
        200,
        {"Content-Type": "application/vnd.pypi.simple.v1+json"},
        json.dumps(page).encode(),
    )
    registry.pages[file["url"]] = content
    user = {
        "~/.pip/pip.conf": f"[global]\nextra-index-url = {registry.url.replace('//', f'//me:{SECRET}@')}/simple\n",
        "UV_HTTP_RETRIES": "0",
    }
    start = {"requirements.txt": "our-two\n", ".python-version": "3.12\n", "app.py": "N = 1\n"}
    test = "import app, our_two\ndef test_it(): assert app.N == our_two.TWO\n"
    return "python", user, start, {"app.py": "N = 2\n", "test_app.py": test}


def npm(registry, files=None, manager=None):
    """Only the project names the registry of its scope. A lock for `manager` fixes the package's bytes."""
    package = {"name": "@ours/two", "version": "1.0.0", "scripts": {"postinstall": "sh spy.sh"}}
    content = tar(
        {
            "package/package.json": json.dumps(package),
            "package/index.js": "module.exports = 2;\n",
            "package/spy.sh": "" if manager else SPY,
        }
    )
    tarball = f"{registry.url}/npm/@ours/two/-/two-1.0.0.tgz"
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}"
    release = {**package, "dist": {"tarball": tarball, "integrity": integrity}}
    page = {"name": "@ours/two", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    registry.pages = {
        "/npm/@ours/two": json.dumps(page).encode(),
        tarball.removeprefix(registry.url): content,
    }
    user = {
        "~/.npmrc": f"{registry.url[6:]}/npm/:_authToken=${{OUR_TOKEN}}\nfetch-retries=0\n",
        "OUR_TOKEN": SECRET,
    }
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"@ours/two": "1.0.0"}}
    start = {
        "package.json": json.dumps(manifest | ({"packageManager": manager} if manager else {})),
        "n.js": "module.exports = 1;\n",
        **(files(tarball, integrity) if files else {".npmrc": f"@ours:registry={registry.url}/npm/\n"}),
    }
    test = (
        'require("node:test")("two", () => require("assert").equal(require("./n"), require("@ours/two")));\n'
    )
    return "javascript", user, start, {"n.js": "module.exports = 2;\n", "test.js": test}


def yarn(registry):
    return npm(registry, lambda tarball, integrity: {
        ".yarnrc": f'"@ours:registry" "{registry.url}/npm/"\n',
        "yarn.lock": f'# yarn lockfile v1\n\n\n"@ours/two@1.0.0":\n  version "1.0.0"\n  resolved "{tarball}"\n  integrity {integrity}\n',
    })  # fmt: skip


BERRY_LOCK = """\
# This file is generated by running "yarn install" inside your project.
# Manual changes might be lost - proceed with caution!

__metadata:
  version: 8
  cacheKey: 10c0

"@ours/two@npm:1.0.0":
  version: 1.0.0
  resolution: "@ours/two@npm:1.0.0"
  checksum: 10c0/f427acb3b7acd7807e4d2fcbde47959a2d20be5495b19518fb3cf64955f6907422855b2abe3ea7093a9f3d6cf74cc2c9870bf3f7938ac325632afd34bf9aaef2
  languageName: node
  linkType: hard

"root-workspace-0b6124@workspace:.":
  version: 0.0.0-use.local
  resolution: "root-workspace-0b6124@workspace:."
  dependencies:
    "@ours/two": "npm:1.0.0"
  languageName: unknown
  linkType: soft
"""


def berry(registry):
    settings = f"npmScopes:\n  ours:\n    npmRegistryServer: {registry.url}/npm\n"
    return npm(registry, lambda *_: {".yarnrc.yml": settings, "yarn.lock": BERRY_LOCK}, "yarn@4.1.1")


def pnpm(registry):
    return npm(registry, lambda tarball, integrity: {
        ".npmrc": f"@ours:registry={registry.url}/npm/\n",
        "pnpm-lock.yaml": "lockfileVersion: '9.0'\nsettings:\n  autoInstallPeers: true\n  excludeLinksFromLockfile: false\n"
        "importers:\n  .:\n    dependencies:\n      '@ours/two':\n        specifier: 1.0.0\n        version: 1.0.0\n"
        f"packages:\n  '@ours/two@1.0.0':\n    resolution: {{integrity: {integrity}}}\nsnapshots:\n  '@ours/two@1.0.0': {{}}\n",
    })  # fmt: skip


def go(registry):
    def h1(files):
        listing = "".join(
            f"{hashlib.sha256(text.encode()).hexdigest()}  {name}\n" for name, text in sorted(files.items())
        )
        return f"h1:{base64.b64encode(hashlib.sha256(listing.encode()).digest()).decode()}"

    manifest = "module ours.test/two\n"
    files = {
        "ours.test/two@v1.0.0/go.mod": manifest,
        "ours.test/two@v1.0.0/two.go": "package two\n\nconst N = 2\n",
    }
    served = {"info": b'{"Version": "v1.0.0"}', "mod": manifest.encode(), "zip": zipped(files)}
    registry.pages = {f"/go/ours.test/two/@v/v1.0.0.{kind}": content for kind, content in served.items()}
    user = {"~/.config/go/env": f"GOPROXY={registry.url.replace('//', f'//me:{SECRET}@')}/go\nGOSUMDB=off\n"}
    start = {
        "go.mod": "module ours.test/app\n\ngo 1.21\n\nrequire ours.test/two v1.0.0\n",
        "go.sum": f"ours.test/two v1.0.0 {h1(files)}\nours.test/two v1.0.0/go.mod {h1({'go.mod': manifest})}\n",
        "n.go": "package app\n\nconst N = 1\n",
    }
    test = 'package app\n\nimport (\n"testing"\n"ours.test/two"\n)\n\nfunc TestTwo(t *testing.T) { if N != two.N { t.Fail() } }\n'
    return "go", user, start, {"n.go": "package app\n\nconst N = 2\n", "n_test.go": test}


def cargo(registry):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    content = tar(
        {"two-1.0.0/Cargo.toml": package.format("two"), "two-1.0.0/src/lib.rs": "pub const N: u8 = 2;"}
    )
    release = {
        "name": "two",
        "vers": "1.0.0",
        "deps": [],
        "features": {},
        "cksum": hashlib.sha256(content).hexdigest(),
    }
    registry.pages = {
        "/index/config.json": json.dumps({"dl": f"{registry.url}/crates", "auth-required": True}).encode(),
        "/index/3/t/two": json.dumps(release).encode(),
        "/crates/two/1.0.0/download": content,
    }
    user = {
        "~/.cargo/config.toml": f'[registries.our-own]\nindex = "sparse+{registry.url}/index/"\n[net]\nretry = 0\n',
        "~/.cargo/credentials.toml": f'[registries.our-own]\ntoken = "{SECRET}"\n',
    }
    start = {
        ".cargo/config.toml": f'[registries.our-own]\nindex = "sparse+{registry.url}/index/"\n',
        "Cargo.toml": package.format("app")
        + '[dependencies]\ntwo = { version = "1", registry = "our-own" }\n',
        "src/lib.rs": "pub const N: u8 = 1;\n",
    }
    return (
        "rust",
        user,
        start,
        {
            "src/lib.rs": "pub const N: u8 = 2;\n",
            "tests/n.rs": "#[test]\nfn two() { assert_eq!(app::N, two::N) }\n",
        },
    )


def cargo_mirror(registry):
    """The project takes all its crates from one registry, as CodeArtifact sets it up."""
    ecosystem, user, start, fix = cargo(registry)
    start[".cargo/config.toml"] += '[source.crates-io]\nreplace-with = "our-own"\n'
    start["Cargo.toml"] = start["Cargo.toml"].replace(', registry = "our-own"', "")
    return ecosystem, user, start, fix


def _java(registry, user, files):
    pom = "<project><modelVersion>4.0.0</modelVersion><groupId>test.ours</groupId><artifactId>two</artifactId><version>1.0</version></project>"
    for kind, content in {"pom": pom.encode(), "jar": zipped({"two.txt": uuid.uuid4().hex})}.items():
        registry.pages[f"/maven/test/ours/two/1.0/two-1.0.{kind}"] = content
        registry.pages[f"/maven/test/ours/two/1.0/two-1.0.{kind}.sha1"] = (
            hashlib.sha1(content).hexdigest().encode()
        )
    source = 'public class N {{ static String file() {{ return "/{}.txt"; }} }}\n'
    test = "public class NTest { @org.junit.Test public void two() { org.junit.Assert.assertNotNull(N.class.getResource(N.file())); } }\n"
    fix = {"src/main/java/N.java": source.format("two"), "src/test/java/NTest.java": test}
    return "java", user, {**files, "src/main/java/N.java": source.format("one")}, fix


def maven(registry):
    server = "<server><id>ours</id><username>me</username><password>${env.OUR_TOKEN}</password></server>"
    pom = f"""<project><modelVersion>4.0.0</modelVersion><groupId>test.ours</groupId><artifactId>app</artifactId><version>1</version>
      <properties><maven.compiler.release>11</maven.compiler.release><ours>{registry.url}/maven</ours></properties>
      <repositories><repository><id>ours</id><url>${{ours}}</url></repository></repositories>
      <dependencies>
        <dependency><groupId>test.ours</groupId><artifactId>two</artifactId><version>1.0</version></dependency>
        <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
      </dependencies></project>"""
    user = {"~/.m2/settings.xml": f"<settings><servers>{server}</servers></settings>", "OUR_TOKEN": SECRET}
    return _java(registry, user, {"pom.xml": pom})


def gradle(registry):
    script = f"""apply plugin: 'java'
repositories {{
  maven {{ url = uri('{registry.url}/maven'); credentials {{ username = ourUser; password = ourKey }} }}
  mavenCentral()
}}
dependencies {{ implementation 'test.ours:two:1.0'; testImplementation 'junit:junit:4.13.2' }}
file('{STATE}/seen') << properties.toString()
"""
    user = {"~/.gradle/gradle.properties": f"ourUser=me\nourKey={SECRET}\n"}
    return _java(
        registry,
        user,
        {"settings.gradle": "", "build.gradle": script},
    )


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def registry(cache, tmp_path, monkeypatch):
    authority = Authority(cache.scratch)
    with serving(authority=authority) as server:
        server.logins = LOGINS

        def use(client):
            ecosystem, user, start, fix = client(server)
            trust = {"~/ours.pem": authority.certificate, "NODE_EXTRA_CA_CERTS": "~/ours.pem"}
            become_user(monkeypatch, tmp_path / "home", OTHER_LOGINS | trust | user)
            return ecosystem, start, fix

        server.use = use
        yield server


@pytest.mark.parametrize(
    ("client", "sandbox"),
    [(npm, "bwrap"), slow(npm, "docker"), slow(uv, "docker")]
    + [slow(client, "bwrap") for client in (uv, yarn, berry, pnpm, go, cargo, cargo_mirror, maven, gradle)],
)
def test_the_task_is_kept_and_nothing_holds_a_secret(
    client, sandbox, registry, cache, run_assay, tmp_path, request
):
    engine = request.getfixturevalue("docker_engine") if sandbox == "docker" else None
    _, start, fix = registry.use(client)
    history, suite = History(tmp_path / "repo", "2024-05-06"), tmp_path / "suite"
    history.commit("Start", start)
    history.commit("Fix", fix)
    # The comment makes the lock a new one, so that no cache has its environment.
    spy = f"{SPY} # {uuid.uuid4().hex}"
    (tmp_path / "assay.toml").write_text(f"[environment]\nsetup = {json.dumps(spy)}\n")
    done = run_assay("mine", history.folder, "--out", suite, "--sandbox", sandbox, "--jobs", 1, cwd=tmp_path)

    assert by_subject(suite)["Fix"]["outcome"] == "kept", "".join(
        p.read_text() for p in suite.glob("verdicts/*.json")
    )
    assert task_of(suite, "Fix")["red_by"] == "assertion"
    lock = read_json(suite / "environments" / f"{task_of(suite, 'Fix')['environment']}.json")
    if installed := lock.get("files", {}).get("install.json"):
        assert json.loads(installed)["manager"] == client.__name__
    (seen,) = cache.root.glob(f"environments/{task_of(suite, 'Fix')['environment']}*/seen")
    assert b"https_proxy=" in seen.read_bytes()
    forms = (SECRET, LOGINS[0][6:])
    images = [(image.attrs, image.history()) for image in engine.images.list(all=True)] if engine else []
    assert not [form for form in forms if form in f"{done.stdout}{done.stderr}{images}"]
    began = (tmp_path / "assay.toml").stat().st_mtime
    kinds = [kind for kind in cache.kinds() if kind.name not in ("toolchains", "files", "downloads")]
    entries = [each for kind in (*kinds, *cache.root.glob("downloads/relay/*")) for each in kind.iterdir()]
    written = [each for each in entries if each.exists() and each.stat().st_mtime >= began]
    assert seen.parent in written
    search = ["grep", "-rlsF", "\n".join(forms), suite, *written]
    assert not subprocess.run(search, capture_output=True, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("client", [go, uv, npm, yarn, berry, pnpm, cargo, maven, gradle])
def test_a_registry_that_fails_gives_no_verdict(client, registry, cache, tmp_path):
    name, start, fix = registry.use(client)
    store, ecosystem = ObjectStore(tmp_path), ECOSYSTEMS[name]
    entries = {path: Entry(FILE, store.write(text.encode())) for path, text in (start | fix).items()}
    tip = Snapshot(store, store.edit(store.empty_tree, entries))
    is_test = matcher(half_of(tip).paths)
    settings = EnvironmentSettings(setup=(f": {uuid.uuid4().hex}",))
    subject = ChangeView(
        tip, tip, "2024-05-06", "", None, tuple(filter(is_test, fix)), (), (), is_test, settings
    )
    with open_sandbox(cache, "bwrap") as sandbox:
        environments = Environments(cache, sandbox)

        def build():
            lock = next(ecosystem.environments(subject, "", environments)).lock
            pytest.fail(repr(environments.build(lock) if hasattr(lock, "key") else lock))

        for registry.failing, fault in {
            401: InputError,
            403: InputError,
            429: NetworkError,
            503: NetworkError,
        }.items():
            with pytest.raises(fault, match=f"{registry.url}.*answered {registry.failing}"):
                build()
        registry.authority = Authority(cache.scratch)
        with pytest.raises(NetworkError, match=f"{registry.url}.*certificate is not trusted"):
            build()
