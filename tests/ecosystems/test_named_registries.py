"""The registries that a project's own files name."""

import pytest

from assay.ecosystems.base import Index, Step
from assay.ecosystems.java.builds import Build
from assay.ecosystems.javascript.packages import NodeWorkspace
from assay.ecosystems.javascript.registries import named_by
from assay.ecosystems.network_settings import NetworkSettings
from assay.ecosystems.rust.registries import indexes, registries
from assay.environments.relay.rules import AccessRules
from assay.errors import InputError

URL = "https://ours.test/a"


@pytest.mark.parametrize(
    "files",
    [
        {".npmrc": f'\ufeff@us:registry = "{URL}" # ours\r\n//ours.test/a/:_authToken=made-up\r\n'},
        {".npmrc": "registry=https://registry.npmjs.org/\n@us:registry=https://me:made-up@ours.test/a"},
        {".yarnrc": f'\ufeff"@us:registry" "{URL}"\r\n'},
        {
            ".yarnrc.yml": f"npmScopes:\n  us:\n    npmRegistryServer: ${{OURS:-{URL}}}\n    npmAuthToken: made-up\n"
        },
        {"pnpm-workspace.yaml": f"registries:\n  '@us': {URL}\n"},
    ],
)
def test_a_scopes_registry_is_kept_without_its_login(tree, files):
    workspace = NodeWorkspace(tree({"package.json": "{}", **files}), "")
    assert named_by(workspace, {}) == f"@us:registry={URL}\n"
    assert named_by(workspace, {f"{URL}/": "https://new.test"}) == "@us:registry=https://new.test\n"
    assert named_by(workspace, {URL: ""}) == ""


def test_an_address_that_is_a_variable_stops_the_mine():
    with pytest.raises(InputError, match=r"from \$\{OURS\}(?s:.*)replace_indexes"):
        AccessRules(NetworkSettings(), Step("", indexes=(Index("${OURS}"),)), "javascript")


def test_cargos_mirror_is_kept_unless_the_user_replaces_it(tree):
    settings = f'[source.crates-io]\nreplace-with = "near"\n[source.near]\nregistry = "sparse+{URL}/"\n'
    project = tree({".cargo/config.toml": settings})
    assert indexes(registries(project, "", {}).replacement) == (Index(f"sparse+{URL}/", "near"),)
    assert not registries(project, "", {f"sparse+{URL}": ""}).replacement


def test_gradles_repositories_are_told_by_whether_they_have_credentials(tree):
    script = """repositories {
      maven("https://open.test/a")
      maven { credentials { username = user }; url = uri(ourUrl) }
    }
publishing {
  repositories { maven { url 'https://publishing.test/' } }
}"""
    project = tree({"build.gradle": script, "gradle.properties": f"ourUrl={URL}\n"})
    assert Build("gradle", "", "").repositories(project) == [
        ("", "https://open.test/a"),
        ("credentials", URL),
    ]
