"""The user's settings are parted into what a build is given and what stays outside."""

import base64

import pytest

from assay.ecosystems.base import Index, Step
from assay.environments import network
from assay.environments.relay.rules import AccessRules
from assay.errors import InputError
from assay.sandbox.network.addresses import Place, Zone, zone_of
from tests.registries import basic, become_user

SECRET = "made-up-s3cret"
HOST = "packages.example.test"
PATH_KEY = "MadeUp0Token1For2Tests"
BASIC, BEARER = basic("me", SECRET), f"Bearer {SECRET}"
SERVER = "<servers><server><id>ours</id><username>me</username><password>%s</password></server></servers>"
MIRROR = f"<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>https://{HOST}/a</url></mirror></mirrors>"
SETTINGS = {
    "netrc": (BASIC, {"~/.netrc": f"machine {HOST} login me password {SECRET}\n", "UV_INDEX": f"https://{HOST}/a"}),
    "pip": (BASIC, {"~/.config/pip/pip.conf": f"[global]\nindex-url = https://me:{SECRET}@{HOST}/a\n"}),
    "uv": (BASIC, {
        "~/.config/uv/uv.toml": f'[[index]]\nname = "our-own"\nurl = "https://{HOST}/a"\n',
        "UV_INDEX_OUR_OWN_USERNAME": "me", "UV_INDEX_OUR_OWN_PASSWORD": SECRET,
    }),
    "npm": (BEARER, {"~/.npmrc": f"@us:registry=https://{HOST}/a/\n//{HOST}/a/:_authToken={SECRET}\n; {SECRET}\nodd={SECRET}\n"}),
    "npm by variable": (BEARER, {
        "~/.npmrc": f"registry=https://{HOST}/a/\n//{HOST}/a/:_authToken=${{CODEARTIFACT_AUTH_TOKEN}}\n",
        "CODEARTIFACT_AUTH_TOKEN": SECRET,
    }),
    "npm password": (BASIC, {
        "~/.npmrc": f"registry=https://{HOST}/a/\n//{HOST}/a/:username=me\n//{HOST}/a/:_password={base64.b64encode(SECRET.encode()).decode()}\n"
    }),
    "yarn": (BEARER, {"~/.yarnrc.yml": f"npmScopes:\n  us:\n    npmRegistryServer: https://{HOST}/a\n    npmAuthToken: {SECRET}\n"}),
    "yarn by variable": (BASIC, {"YARN_NPM_REGISTRY_SERVER": f"https://{HOST}/a", "YARN_NPM_AUTH_IDENT": f"me:{SECRET}"}),
    "go": (BASIC, {"~/.config/go/env": f"GOPROXY=https://me:{SECRET}@{HOST}/a,direct\nGOAUTH=echo {SECRET}\n"}),
    "cargo": (SECRET, {
        "~/.cargo/config.toml": f'[registries.ours]\nindex = "sparse+https://{HOST}/a/"\n[env]\nKEY = "{SECRET}"\n',
        "~/.cargo/credentials.toml": f'[registries.ours]\ntoken = "{SECRET}"\n',
    }),
    "maven": (BASIC, {
        "~/.m2/settings.xml": f"<settings><!-- {SECRET} -->{SERVER % SECRET}{MIRROR}<profiles><profile><properties><odd>{SECRET}</odd></properties></profile></profiles></settings>"
    }),
    "maven by variable": (BASIC, {"~/.m2/settings.xml": f"<settings>{SERVER % '${env.OURS}'}{MIRROR}</settings>", "OURS": SECRET}),
    "git": (BASIC, {"~/.gitconfig": f'[url "https://me:{SECRET}@{HOST}/"]\ninsteadOf = git@example.test:\n'}),
}  # fmt: skip


@pytest.fixture
def read(tmp_path, monkeypatch):
    def as_user(settings):
        become_user(monkeypatch, tmp_path, settings)
        return network.from_host()

    return as_user


def given(settings):
    return repr([settings.variables, settings.files])


def login(rules, url, method="GET"):
    place = Place.of(url)
    return rules.route(place.origin, method, url.removeprefix(str(place.origin))).login.get("Authorization")


@pytest.mark.parametrize("as_on_windows", [False, True])
@pytest.mark.parametrize("client", SETTINGS)
def test_a_build_gets_the_address_and_the_relay_the_login(read, client, as_on_windows):
    header, user = SETTINGS[client]
    if as_on_windows:
        mark = "" if client == "netrc" else "\ufeff"
        user = {k: mark + v.replace("\n", "\r\n") if k.startswith("~") else v for k, v in user.items()}
    settings = read(user)
    assert HOST in given(settings)
    for form in (SECRET, base64.b64encode(SECRET.encode()).decode(), BASIC[6:]):
        assert form not in given(settings)
    rules = AccessRules(settings, Step(""), "custom")
    assert login(rules, f"https://{HOST}/a/two.zip") == header
    assert not login(rules, f"https://{HOST}/a/two.zip", "PUT")
    for url in (f"http://{HOST}/a/two.zip", f"https://{HOST}/api/key", f"https://{HOST}/a/%2e%2e/api/key"):
        assert not login(rules, url)
    assert not login(rules, f"https://{HOST}.other.test/a/two.zip")
    assert SECRET not in settings.redact(f"sent {SECRET}")


def test_gradle_gets_stand_ins_that_serve_only_repositories_with_credentials(read):
    script = f"""// {SECRET}-1
        def odd = '{SECRET}-2'
        allprojects {{ apply plugin: 'java'; repositories {{ maven {{
          url 'https://{HOST}/a'
          credentials {{ username = findProperty('ourUser') ?: '{SECRET}-3'; password "{SECRET}-4" }}
          credentials.setPassword(System.getenv("OURS"))
        }} }} }}"""
    settings = read({
        "~/.gradle/gradle.properties": f"ourUser=me\nodd : {SECRET}-5\nuseNew=true\n",
        "~/.gradle/init.d/ours.gradle": script, "OURS": f"{SECRET}-6", "ORG_GRADLE_PROJECT_key": f"{SECRET}-7",
    })  # fmt: skip
    assert SECRET not in given(settings)
    assert set(settings.stand_ins.values()) == {"me", *(f"{SECRET}-{n}" for n in range(2, 8))}
    for kept in ("plugin: 'java'", "findProperty('ourUser')", f"https://{HOST}/a", "useNew=true"):
        assert kept in b"".join(settings.files.values()).decode()
    step = Step(
        "", indexes=(Index("https://open.test/", sole=False), Index("https://shut.test/", "credentials"))
    )
    rules = AccessRules(settings, step, "java")
    redeemed = {
        host: rules.route(Place.of(f"https://{host}").origin, "GET", "/a/two.jar").redeems
        for host in (HOST, "shut.test", "open.test", "other.test", "repo1.maven.org")
    }
    assert [host for host in redeemed if redeemed[host]] == [HOST, "shut.test"]
    sent = {"Authorization": basic("me", settings.variables["OURS"])}
    assert rules.redeemed(sent) == {"Authorization": basic("me", f"{SECRET}-6")}


def test_a_project_cannot_move_a_login_that_the_user_gave_an_address(read):
    step = Step("", indexes=(Index("https://other.test/", "ours"),))
    for ecosystem, client in (("java", "maven"), ("rust", "cargo")):
        assert not login(
            AccessRules(read(SETTINGS[client][1]), step, ecosystem), "https://other.test/two.jar"
        )
    unplaced = read({"~/.m2/settings.xml": f"<settings>{SERVER % SECRET}</settings>"})
    assert login(AccessRules(unplaced, step, "java"), "https://other.test/two.jar") == BASIC


def test_a_netrc_login_of_another_host_fetches_code_and_nothing_else(read):
    rules = AccessRules(read({"~/.netrc": f"machine {HOST} login me password {SECRET}\n"}), Step(""), "go")
    assert login(rules, f"https://{HOST}/us/two/info/refs?service=git-upload-pack") == BASIC
    assert login(rules, f"https://{HOST}/us/two/git-upload-pack", "POST") == BASIC
    assert not login(rules, f"https://{HOST}/us/two/info/refs?service=git-receive-pack")
    assert not login(rules, f"https://{HOST}/us/two/git-receive-pack", "POST")
    assert not login(rules, f"https://{HOST}/api/variables")
    for disguise in ("?a=/git-upload-pack", ";.zip", "#.zip", "%3f.zip"):
        assert not login(rules, f"https://{HOST}/api/variables{disguise}")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".config/pip/pip.conf", f"index-url = https://me:{SECRET}@{HOST}\n"),
        (".config/uv/uv.toml", f"index-url = {SECRET}\n"),
        (".config/uv/uv.toml", "[[index]]\nname = 'no address'\n"),
        (".netrc", f"machine a {SECRET}\n"),
        (".npmrc", f"registry=https://{HOST}\n".encode("utf-16")),
        (".yarnrc.yml", f"npmAuthToken: [{SECRET}\n"),
        (".cargo/credentials.toml", f"token = {SECRET}\n"),
        (".m2/settings.xml", f"<settings>{SECRET}"),
        (".gitconfig", "[url\n"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_named_and_not_quoted(read, path, text):
    with pytest.raises(InputError, match=path) as raised:
        read({f"~/{path}": text})
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    "user",
    [
        {"~/.cargo/config.toml": f'[source.near]\nregistry = "sparse+https://{HOST}/{PATH_KEY}/a/"\n'},
        {"~/.cargo/config.toml": f'[registries.ours]\nindex = "sparse+https://{HOST}/{PATH_KEY}/a/"\n'},
        {"CARGO_REGISTRIES_OURS_INDEX": f"sparse+https://{HOST}/{PATH_KEY}/a/"},
    ],
)
def test_a_token_in_a_cargo_registrys_path_stays_outside(read, user):
    settings = read(user)
    assert f"{HOST}/assay-stand-in-000/a/" in given(settings)
    assert PATH_KEY not in given(settings)
    rules, origin = AccessRules(settings, Step(""), "rust"), Place.of(f"https://{HOST}/").origin
    assert rules.real_target(origin, "/assay-stand-in-000/a/config.json") == f"/{PATH_KEY}/a/config.json"


def test_a_private_key_beside_a_certificate_stays_outside(read):
    key = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"
    certificate = "-----BEGIN CERTIFICATE-----\nT3Vycw==\n-----END CERTIFICATE-----\n"
    settings = read({"~/ours.pem": key + certificate, "NODE_EXTRA_CA_CERTS": "~/ours.pem"})
    assert "T3Vycw==" in given(settings)
    assert SECRET not in given(settings)


def test_addresses_are_sorted_by_how_near_they_are():
    expected = {
        Zone.HOST: "127.0.0.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 169.254.1.1 fe80::1%lo 64:ff9b::7f00:1 224.0.0.1",
        Zone.PRIVATE: "10.250.3.4 172.30.250.1 192.168.250.1 100.64.250.1 fd12::1 ::ffff:10.250.3.4",
        Zone.PUBLIC: "203.0.113.250 2001:db8::1 64:ff9b::cb00:71fa",
    }
    for zone, addresses in expected.items():
        assert {zone_of(address) for address in addresses.split()} == {zone}
