"""Which half a file belongs to where its name misleads. Real git; no test is run."""

import pytest

from assay.config import MiningConfig
from assay.history import open_repository, walk
from assay.mining.split import split_change
from assay.mining.triage import Triage
from assay.records.suite import Selection
from fixtures.history import History

RUST = 'pub fn card() -> &\'static str { "%s" }\n'
RUST_TEST = (
    '#[cfg(test)]\nmod tests {\n    #[test]\n    fn card() { include_str!("../golden/card.txt"); }\n}\n'
)
CMAKE = "project(shop)\nadd_library(shop card.cpp)\n"
PYTHON_TEST = "from shop import card\n\ndef test_card():\n    assert card() == %s\n"


@pytest.fixture
def last_change(tmp_path, cache):
    """Gives the reason to skip the change, or else its halves."""

    def read(before, after, settings=None, later=None):
        history = History(tmp_path / "repository")
        history.commit("Before", before)
        commit = history.commit("After", after)
        tip = history.commit("Later", later) if later else commit
        config = MiningConfig.model_validate({"environment": settings or {}})
        with open_repository(str(history.folder), cache) as repository:
            triage = Triage(repository, tip, config)
            change = next(walk(repository.store.git, commit, Selection()))
            found = triage.settings(change)
            return triage.skip(change) or split_change(repository, change, triage.protected(found), found)

    return read


@pytest.mark.parametrize(
    ("source", "test", "text", "expected"),
    [
        ("fx/fx.go", "fx/fx_test.go", 'os.ReadFile("fixtures/card.golden")', "fx/fixtures/card.golden"),
        ("fx/fx.go", "fx/fx_test.go", 'os.ReadFile(name + ".golden")', "fx/card.golden"),
        ("fx/fx.go", "fx/fx_test.go", 'filepath.Glob("_want/*")', "fx/_want/deep/card.md"),
        ("shop/a.py", "tests/test_a.py", '(ROOT / "expected" / f"{name}.txt")', "expected/card.txt"),
        ("shop/a.py", "shop/test_a.py", 'os.path.join(\n    HERE,\n    "cards",\n    name)', "shop/cards/1"),
        ("shop/a.py", "tests/test_a.py", 'open("generated/card.py").read()', "generated/card.py"),
        ("src/a.js", "src/a.test.js", "fs.readFileSync(`${__dirname}/out/${name}.html`)", "src/out/a.html"),
        ("src/a.ts", "src/a.test.ts", "import want from './card.json'", "src/card.json"),
        ("src/lib.rs", "tests/a.rs", 'fs::read_to_string("golden/card.txt")', "golden/card.txt"),
        (
            "src/main/java/A.java",
            "src/test/java/ATest.java",
            'Paths.get("samples", "a.xml")',
            "samples/a.xml",
        ),
        ("a.cpp", "tests/a.cpp", 'std::ifstream in("../reference/card.out");', "reference/card.out"),
    ],
)
def test_what_only_tests_read_is_in_the_test_half(last_change, source, test, text, expected):
    halves = last_change({source: "1"}, {source: "2", test: text, expected: "size: XL"})
    assert (set(halves.tests), set(halves.fix)) == ({test, expected}, {source})


def test_tests_inside_source_and_build_files_are_readers_too(last_change):
    before = {"src/lib.rs": RUST % "=", "CMakeLists.txt": CMAKE}
    after = {
        "src/lib.rs": RUST % ":" + RUST_TEST,
        "CMakeLists.txt": CMAKE + "add_test(NAME card COMMAND cmp ${CMAKE_SOURCE_DIR}/want/card.out out)\n",
        "golden/card.txt": ":",
        "want/card.out": ":",
    }
    assert last_change(before, after).test_data == ("/golden/card.txt", "/want/card.out")


@pytest.mark.parametrize(
    ("product", "text", "path"),
    [
        ({"shop/b.py": 'open(HERE / "rates.json")'}, 'open("shop/rates.json")', "shop/rates.json"),
        ({"shop/b.py": 'open(HERE / f"{tongue}.json")'}, 'open("shop/en.json")', "shop/en.json"),
        ({"shop/b.py": 'listdir(HERE / "rules")'}, 'listdir("shop/rules")', "shop/rules/a.yaml"),
        ({"shop/b.py": 'files("shop.rules")'}, 'open("shop/rules/a.yaml")', "shop/rules/a.yaml"),
        ({"shop/b.py": 'render("page.html")'}, 'listdir("templates")', "templates/page.html"),
        (
            {"shop/b.go": "//go:embed static\nvar s embed.FS"},
            'open("shop/static/a.css")',
            "shop/static/a.css",
        ),
        ({"package.json": '{"files": ["schemas"]}'}, 'open("schemas/a.json")', "schemas/a.json"),
        (
            {"shop/b.py": 'open("a.html")', "shop/a.html": '{% include "b.html" %}'},
            'open("shop/a.html"), open("shop/b.html")',
            "shop/b.html",
        ),
        ({"shop/b.py": 'join(theme, "locales")'}, 'listdir("shop/dark/locales")', "shop/dark/locales/de.po"),
        ({}, 'assertTemplateUsed("shop/list.html")', "shop/templates/shop/list.html"),
        ({}, '(tmp_path / "templates").mkdir()', "templates/page.html"),
        ({}, 'subprocess.run(["python", "scripts/release.py"])', "scripts/release.py"),
        ({}, 'import plugins.b\nopen("plugins/b.py").read()', "plugins/b.py"),
    ],
)
def test_what_the_product_may_use_stays_in_the_fix(last_change, product, text, path):
    after = {"shop/a.py": "2", "tests/test_a.py": text, path: "new"}
    assert set(last_change({"shop/a.py": "1", **product}, after).fix) == {"shop/a.py", path}


def test_expected_output_that_the_change_leaves_alone_is_protected_but_the_manual_is_not(last_change):
    test = 'listdir("expected"), listdir("docs"), open("README.md"), open("pyproject.toml")'
    others = dict.fromkeys(("expected/a.txt", "docs/a.md", "README.md"), "a")
    settings = {"pyproject.toml": '[tool.ruff]\nexclude = [\n  "expected",\n]\n'}
    halves = last_change(
        {"shop/a.py": "1", **others, **settings}, {"shop/a.py": "2", "tests/test_a.py": test}
    )
    assert halves.test_data == ("/expected/",)
    assert halves.view.is_test("expected/planted.txt")


def test_new_expected_output_alone_makes_a_candidate(last_change):
    before = {"shop/a.py": "1", "tests/test_a.py": PYTHON_TEST % 'open("want/a.txt")', "want/a.txt": "1"}
    assert set(last_change(before, {"shop/a.py": "2", "want/a.txt": "2"}).tests) == {"want/a.txt"}


def test_a_test_with_its_expected_output_is_no_fix(last_change):
    after = {"tests/test_a.py": PYTHON_TEST % 'open("want/a.txt")', "want/a.txt": "1"}
    assert not last_change({"shop/a.py": "1"}, after).fix


def test_data_that_is_itself_under_test_is_the_fix(last_change):
    after = {"tests/test_a.py": 'import json\njson.load(open("schemas/a.json"))', "schemas/a.json": "{}"}
    assert set(last_change({"shop/a.py": "1", "schemas/a.json": "{"}, after).fix) == {"schemas/a.json"}


def test_the_product_takes_only_the_file_that_it_names_whole(last_change):
    before = {"shop/a.py": "1", "tools/fuzz.py": 'open("cases/a.txt")'}
    after = {"shop/a.py": "2", "tests/test_a.py": 'glob("cases/*.txt")', "cases/a.txt": "", "cases/b.txt": ""}
    assert last_change(before, after).test_data == ("/cases/b.txt",)


def test_a_script_with_no_suffix_is_source(last_change):
    after = {"shop/a.py": "2", "tests/test_a.py": 'run("bin/deploy")', "bin/deploy": ("100755", "#!/bin/sh")}
    assert "bin/deploy" in last_change({"shop/a.py": "1"}, after).fix


def test_the_user_has_the_last_word(last_change):
    after = {"shop/a.py": "2", "tests/test_a.py": 'listdir("charts")', "charts/a.yaml": "2"}
    assert "charts/a.yaml" in last_change({"shop/a.py": "1"}, after, {"test_globs": ["!charts/"]}).fix


@pytest.mark.parametrize(
    ("source", "test", "text", "others"),
    [
        ("news/feed.py", "tests/test_a.py", "from news.feed import latest", {}),
        ("news/templates/a.html", "news/tests.py", "", {"news/views.py": ""}),
        ("changes/diff.go", "changes/diff_test.go", "", {}),
        ("ci/run.js", "test/a.js", "const run = require('../ci/run')", {}),
        ("ci/run.go", "main_test.go", "", {"main.go": 'import (\n\t"example.com/shop/ci"\n)\n'}),
        ("benchmark/score.py", "benchmark/tests/test_score.py", "", {}),
        ("benchmark/src/main/java/A.java", "benchmark/src/test/java/ATest.java", "", {}),
        ("docs/models.py", "tests/test_a.py", "", {"shop/urls.py": "from docs import views"}),
    ],
)
def test_a_package_is_source_whatever_it_is_called(last_change, source, test, text, others):
    assert set(last_change({source: "1", **others}, {source: "2", test: text}).fix) == {source}


def test_a_package_that_the_tip_has_lost_was_source(last_change):
    after = {"news/feed.py": "2", "tests/test_a.py": "import news"}
    assert last_change({"news/feed.py": "1"}, after, later={"news/feed.py": None}).fix


@pytest.mark.parametrize(
    "path", ["news/12.bugfix", "ci/release.py", "benchmark/speed.py", "docs/conf.py", "examples/demo.py"]
)
def test_upkeep_under_those_names_is_still_no_source(last_change, path):
    after = {path: "2", "tests/test_a.py": "import shop\nfrom examples import demo"}
    assert last_change({"shop/a.py": "", path: "1"}, after) == "no_source_changes"
