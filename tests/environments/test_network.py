"""What an online build is given, and what its log may keep."""

import pytest

from assay.environments import network
from assay.errors import InputError, NetworkError


@pytest.mark.parametrize(
    ("path", "name", "text"),
    [
        (
            ".npmrc",
            "npmrc",
            "registry=https://mirror.example.test/npm/\n//mirror.example.test/npm/:_authToken=s3cret-1\n",
        ),
        (
            ".cargo/credentials.toml",
            "cargo-credentials.toml",
            '# https://mirror.example.test\n[registry]\ntoken = "s3cret-1"\n',
        ),
        (
            ".m2/settings.xml",
            "maven-settings.xml",
            "<url>https://mirror.example.test</url><password>s3cret-1</password>",
        ),
        (".config/go/env", "go-env", "GOPROXY=https://me:s3cret-1@mirror.example.test,direct\n"),
    ],
)
def test_a_clients_settings_reach_the_build_and_not_its_log(tmp_path, monkeypatch, path, name, text):
    for variable in ("NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "CARGO_HOME", "GOENV"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text)
    settings = network.from_host()
    assert settings.files[name] == text.encode()
    assert settings.redact("GET https://mirror.example.test/a with s3cret-1") == "GET <index> with <secret>"


@pytest.mark.parametrize(
    ("log", "fault"),
    [
        (
            'go: a.test/b@v1.0.0: Get "<index>": dial tcp 127.0.0.1:1: connect: connection refused',
            NetworkError,
        ),
        ("npm error code ECONNRESET", NetworkError),
        ("Could not transfer artifact a:b:pom:1: status code: 503, reason phrase", NetworkError),
        ("npm error code E401", InputError),
    ],
)
def test_a_fault_of_the_index_is_no_verdict(log, fault):
    with pytest.raises(fault):
        network.raise_if_not_a_verdict(log, [])


@pytest.mark.parametrize(
    "log",
    [
        'unrecognized import path "gone.test/b": https fetch: Get "https://gone.test/b?go-get=1": dial tcp: no such host',
        "npm error command failed\nnpm error Error: getaddrinfo EAI_AGAIN gone.test",
    ],
)
def test_a_dead_address_of_a_dependency_does_not_stop_the_mine(log):
    assert network.PASSING.search(log)
    assert network.raise_if_not_a_verdict(log, []) is None
