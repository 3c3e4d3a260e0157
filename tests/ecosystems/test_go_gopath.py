"""Go from before modules."""

import pytest

import assay
from assay.ecosystems.go import gopath
from fixtures.history import History
from tests.projects import task_of

ROOT = "example.com/team/abacus"
SOURCE = f"""package abacus

import (
	"{ROOT}/internal/two"
	"example.com/other/zero"
	"github.com/pkg/errors"
)

var ErrOdd = errors.New("odd")

func Half(n int) float64 {{ return BODY + zero.Value }}
"""
TEST = f"""package abacus_test

import (
	"testing"

	"{ROOT}"
)

func TestOdd(t *testing.T) {{
	if abacus.Half(3) != 1.5 {{
		t.Fail()
	}}
}}
"""


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({"sub/a.go": 'package sub // import "a.io/x/sub"'}, "a.io/x"),
        ({"a.go": "package x", ".travis.yml": "go_import_path: a.io/y"}, "a.io/y"),
        ({"a.go": 'package x\nimport "github.com/a/b/sub"', "sub/b.go": "package sub"}, "github.com/a/b"),
        ({"a_test.go": 'package yaml_test\nimport . "gopkg.in/yaml.v2"'}, "gopkg.in/yaml.v2"),
        ({"a.go": 'package errors\nimport "github.com/pkg/errors"'}, gopath.UNNAMED),
        ({"a.go": 'package x\nimport "golang.org/x/net/context"', "context/b.go": "package c"}, gopath.UNNAMED),
    ],
)  # fmt: skip
def test_the_import_path_is_found(tree, files, root):
    assert gopath.import_root(tree(files)) == root


def test_a_stray_folder_of_go_has_no_place_in_gopath(tree):
    assert [gopath.has_a_place(tree({path: "package a"})) for path in ("a.go", "tool/a.go")] == [True, False]


def test_only_what_the_repository_lacks_is_fetched(tree):
    snapshot = tree({"a.go": SOURCE, "vendor/example.com/other/zero/z.go": 'package zero\nimport "a.io/b"'})
    assert gopath.third_party(snapshot, ROOT) == {"github.com/pkg/errors"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Gopkg.lock", '[[projects]]\n  name = "a.io/b"\n  packages = ["."]\n  revision = "abc"\n'),
        ("glide.lock", "imports:\n- name: a.io/b\n  version: abc\n"),
        ("Godeps/Godeps.json", '{"ImportPath": "a.io/me", "Deps": [{"ImportPath": "a.io/b", "Rev": "abc"}]}'),
        ("vendor/vendor.json", '{"package": [{"path": "a.io/b", "revision": "abc"}]}'),
    ],
)
def test_revisions_come_from_the_projects_lock(tree, path, text):
    assert gopath.pins(tree({path: text})) == {"a.io/b": "abc"}


@pytest.mark.slow
def test_it_is_built_in_gopath_with_the_releases_of_its_day(tmp_path):
    history = History(tmp_path / "repo", "2019-08-05")
    start = {
        "half.go": SOURCE.replace("BODY", "float64(n/two.Value)"),
        "internal/two/two.go": "package two\n\nconst Value = 2\n",
        "vendor/example.com/other/zero/zero.go": "package zero\n\nconst Value = 0\n",
    }
    history.commit("Start", start)
    history.commit("Fix", {"half.go": SOURCE.replace("BODY", "float64(n)/two.Value"), "half_test.go": TEST})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap", jobs=1)
    task, suite = task_of(tmp_path / "suite", "Fix"), assay.load_suite(tmp_path / "suite")
    assert task["fail_to_pass"] == [f"{ROOT}::TestOdd"]
    # 0.9.0 came out in 2020.
    assert suite.lock(suite.task(task["id"])).files["gopath"].startswith("github.com/pkg/errors v0.8.1 h1:")
