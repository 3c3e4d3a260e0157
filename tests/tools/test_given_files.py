import pytest

from assay.errors import InputError
from assay.history import Delta, Entry, ObjectStore
from assay.history.store import FILE
from assay.tools import given_files
from assay.trials.plan import _holds
from assay.trials.reachable import find_fix
from tests.tools.test_specs import AIDER, specs_of

COMMAND = '[tools.a]\ncommand = "x"\n'


@pytest.fixture
def team(tmp_path):
    for name in ("AGENTS.md", "skills/one/SKILL.md", "skills/.git/HEAD", "home/.credentials.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "loop").mkdir()
    (tmp_path / "loop" / "again").symlink_to(".")
    return tmp_path


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ('files = { AGENTS.md = "AGENTS.md" }', 'line 4.*in quotes, as in "AGENTS.md"'),
        ('files = { "a" = true }', "or false to remove it"),
        ('files = { "a" = "" }', "or false to remove it"),
        ('files = ["AGENTS.md"]', "table"),
        *(
            (f'files = {{ "{path}" = false }}', "no path inside")
            for path in ("../a", "/etc/a", ".git/config", "~", "~/", "~me/a", "~/../a", ".", "*.md")
        ),
        ('files = { "**/a" = "AGENTS.md" }', "can only be false"),
        ('files = { "a" = false, "./a/" = false }', "given twice"),
        ('files = { "a" = "nothing.md" }', "nothing.md is no file or folder"),
        ('files = { "a" = "loop" }', "a link to a folder that holds it"),
        ('files = { "a" = "AGENTS.md", "a/b" = "AGENTS.md" }', "gives a as a file"),
        ('files = { "~/.claude" = "home" }', "holds a login"),
        ('files = { "~/.aider.model.settings.yml" = "AGENTS.md" }', "aider would write over"),
        ('version = "latest"', "one exact release"),
        ('version = "1; rm"', "one exact release"),
    ],
)
def test_bad_settings_are_named(team, setting, complaint):
    with pytest.raises(InputError, match=complaint):
        specs_of(AIDER + setting, home=team)


def test_too_many_files_are_refused(team, monkeypatch):
    monkeypatch.setattr(given_files, "MOST_FILES", 1)
    with pytest.raises(InputError, match="the limit"):
        specs_of(COMMAND + 'files = { a = "AGENTS.md", b = "skills" }', home=team)


def test_links_are_followed_and_the_longer_path_decides(team):
    (team / "skills" / "two").symlink_to("one")
    setting = 'files = { "s/one" = false, "s/" = "skills", "s/two/more.md" = "AGENTS.md" }'
    contents = specs_of(COMMAND + setting, home=team)[0].files.contents
    assert {path: file.content for path, file in contents.items()} == {
        "s/two/SKILL.md": b"skills/one/SKILL.md",
        "s/two/more.md": b"AGENTS.md",
    }


def test_the_hash_follows_content_place_and_release_but_not_the_source(team):
    def hashed(setting):
        return specs_of(AIDER + setting, home=team)[0].info.content_hash

    given = 'files = { "a" = "AGENTS.md" }'
    others = ("", 'files = { "b" = "AGENTS.md" }', 'files = { "a" = false }', 'version = "0.86.1"')
    hashes = [hashed(given), *map(hashed, others)]
    (team / "copy.md").write_text("AGENTS.md")
    (team / "AGENTS.md").write_text("edited")
    assert len({*hashes, hashed(given)}) == 6
    assert hashed('files = { "a" = "copy.md" }') == hashes[0]
    assert hashed('files = {}\nversion = "0.86.2"') == hashed("")


def test_a_tool_without_files_has_the_hash_that_its_stored_runs_have():
    assert specs_of(COMMAND)[0].info.content_hash.startswith("104252a5fe222268")


def test_the_report_is_told_which_of_the_repositorys_files_remain():
    tool = (
        '[tools.a]\npreset = "opencode"\nmodel = "m"\nfiles = { "AGENTS.md" = false, "**/CLAUDE.md" = false }'
    )
    assert specs_of(tool)[0].info.instruction_files == ("*/AGENTS.md",)
    assert [_holds([path], "*/AGENTS.md") for path in ("/AGENTS.md", "/a/b/AGENTS.md")] == [False, True]


def test_a_fix_among_the_files_is_found(team, cache):
    fixed = b"a line that the fix brings in\n"
    (team / "skills" / "time.js").write_bytes(fixed)
    (team / "store").mkdir()
    store = ObjectStore(team / "store")
    layer = specs_of(COMMAND + 'files = { "~/skills" = "skills" }', home=team)[0].files.as_layer(cache)
    fix = [Delta("src/time.js", None, Entry(FILE, store.write(fixed)))]
    assert find_fix(store, fix, [layer]).endswith("~/skills/time.js")
