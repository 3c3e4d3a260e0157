"""Mining into a suite that exists: nothing is lost, damage is mended or named, and corrections arrive."""

import json
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

import assay
from assay.records.verdict import MINING_RULES
from assay.suite import tasks
from assay.suite.writing import claim
from fixtures.abacus import manifest
from fixtures.history import History
from fixtures.samples.python import SAMPLE
from tests.ecosystems.test_conformance import FIX
from tests.projects import by_subject, fix, read_json, start, task_of

pytestmark = pytest.mark.extended

RELEASED = Path(__file__).parents[2] / "fixtures" / "stored" / "1" / "languages"
GOLDEN = "def test_golden():\n    assert str(FIXED) == open('expected/two.txt').read()"


def build(folder):
    history = start(folder / "repo")
    fix(history, "one")
    fix(history, "two", GOLDEN, files={"expected/two.txt": "True"})
    assay.mine(history.folder, folder / "suite", sandbox="bwrap")


@pytest.fixture
def repo(once, tmp_path, monkeypatch):
    """A copy of a repository, with a copy of its suite as `suite` in the working folder."""
    shutil.copytree(once("mined-again", build), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    edit_json(Path("suite/suite.json"), lambda it: it["source"].update(location=str(tmp_path / "repo")))
    return tmp_path / "repo"


def edit_json(path, change):
    content = read_json(path)
    change(content)
    path.write_text(json.dumps(content))


def git(*arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def contents(folder="suite", pattern="**/*"):
    return {path: path.read_bytes() for path in Path(folder).glob(pattern) if path.is_file()}


def folder_of(subject):
    return Path("suite/tasks", by_subject(Path("suite"))[subject]["task"])


def whole_tasks(cache, folder="suite"):
    """The subjects of the tasks, having checked that each one's patches give its trees."""
    opened = assay.load_suite(folder)
    with opened.objects(cache) as store:
        for task in opened.tasks:
            files = tasks.load(opened.folder / "tasks" / task.id, task.content_hash)[1]
            assert store.apply(task.base_tree, files.tests_patch) == task.test_tree
            assert store.apply(task.test_tree, files.solution_patch) == task.solution_tree
            assert store.archive(task.solution_tree)
    return [task.subject for task in opened.tasks]


def make_shallow(repo):
    origin = repo.rename(repo.with_name("origin"))
    git("clone", "--quiet", "--depth=1", origin.as_uri(), repo)


def rewrite_history(repo):
    """Drops the newest fix, and leaves no trace of it."""
    git("-C", repo, "update-ref", "refs/heads/main", "main~2")
    git("-C", repo, "reflog", "expire", "--expire=now", "--all")
    git("-C", repo, "gc", "--quiet", "--prune=now")


def test_a_narrower_mine_keeps_every_task_and_counts_it(repo, cache):
    before, rows = contents(pattern="tasks/*/*"), read_json("suite/yield.json")["commits"]
    for narrower in ({"limit": 1}, {"commits": ["main~2"]}, {"rev": "main~3"}, {"until": "2001-01-01"}):
        report = assay.mine(repo, **narrower)
        assert (report.examined, report.candidates, report.kept) == (5, 2, 2)
        assert "outside this selection" in report.warnings[0]
        assert read_json("suite/yield.json")["commits"] == rows
    assert not assay.mine(repo).warnings
    make_shallow(repo)
    assert assay.mine(repo).skipped == {"no_test_changes": 2, "root_commit": 1}
    assert contents(pattern="tasks/*/*") == before
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


def test_pruning_takes_out_tasks_and_nothing_else(repo, cache, run_assay):
    (notes := folder_of("Fix one") / "notes.md").write_text("mine")
    (other := Path("suite/objects/pack/README")).write_text("mine")
    run_assay("mine", repo, "--limit", 1, "--prune", cwd=repo.parent)
    assert whole_tasks(cache) == ["Fix two"]
    assert (read_json("suite/yield.json")["examined"], list(notes.parent.iterdir())) == (1, [notes])
    assert other.exists()


def test_a_task_outlives_its_commit_and_is_not_doubled_by_its_copy(repo, cache):
    message, tree = git("-C", repo, "log", "-1", "--format=%s%n%T").splitlines()
    copy = git("-C", repo, "commit-tree", "-p", "main~", "-m", f"{message} again", tree).strip()
    git("-C", repo, "update-ref", "refs/heads/main", copy)
    git("-C", repo, "reflog", "expire", "--expire=now", "--all")
    git("-C", repo, "gc", "--quiet", "--prune=now")
    assert assay.mine(repo).rejected == {"duplicate": 1}
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


def test_the_pack_grows_from_the_old_one_where_the_clone_lacks_a_task(repo, cache):
    assay.mine(repo, limit=1, prune=True)
    rewrite_history(repo)
    assert assay.mine(repo).kept == 2
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


def test_another_walk_may_not_mix_with_the_tasks_that_are_there(repo):
    with pytest.raises(assay.InputError, match="--walk changes"):
        assay.mine(repo, walk="commits", limit=1)


def test_a_task_that_would_not_be_kept_today_stays_until_it_is_pruned(repo, cache, run_assay):
    Path("assay.toml").write_text('[environment]\ntest_globs = ["!test_one.py"]\necosystem = "go"\n')
    report = assay.mine(repo)
    assert report.kept == 2
    assert all(task.id in report.warnings[0] for task in assay.load_suite("suite").tasks)
    assert "--prune" in run_assay("explain", "suite", folder_of("Fix two").name, cwd=repo.parent).stdout
    shutil.rmtree(folder_of("Fix two"))
    assay.mine(repo)
    assert whole_tasks(cache) == ["Fix two", "Fix one"]
    assert assay.mine(repo, prune=True).kept == 0


def test_a_branch_rewritten_during_a_mine_is_named_and_the_repeat_finishes(repo, cache, monkeypatch):
    (path,) = Path("suite/verdicts").glob(f"{folder_of('Fix two').name}*")
    assay.mine(repo, rev="main~2", prune=True)
    path.unlink()
    with monkeypatch.context() as meanwhile:
        meanwhile.setattr("assay.mining.jobs._make_root", lambda *_: rewrite_history(repo))
        with pytest.raises(assay.AssayError, match="rewritten during the mine"):
            assay.mine(repo)
    assert not path.exists()
    assert assay.mine(repo).environment_failures == {}
    assert whole_tasks(cache) == ["Fix one"]


@pytest.mark.parametrize("pattern", ["tasks/*/statement.md", "tasks/*/task.json", "yield.md", "suite.json"])
def test_an_edited_or_damaged_file_is_replaced_only_by_force(repo, cache, pattern):
    path = min(Path("suite").glob(pattern))
    path.write_bytes(path.read_bytes()[:5] + b"Reworded")
    before = contents()
    with pytest.raises(assay.InputError, match="--force") as refusal:
        assay.mine(repo, limit=1)
    assert str(path.parent) in refusal.value.cause
    assert contents() == before
    assay.mine(repo, limit=1, force=True)
    assert b"Reworded" not in path.read_bytes()
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


def test_an_edited_lock_is_refused(repo):
    edit_json(min(Path("suite/environments").iterdir()), lambda lock: lock["packages"].pop())
    with pytest.raises(assay.InputError, match=r"(?s)environments.*--force"):
        assay.mine(repo)


def test_someone_elses_file_in_a_new_tasks_place_is_refused(repo):
    folder = folder_of("Fix one")
    assay.mine(repo, limit=1, prune=True)
    folder.mkdir()
    (folder / "statement.md").write_text("mine")
    with pytest.raises(assay.InputError, match="--force"):
        assay.mine(repo)
    assert contents(folder) == {folder / "statement.md": b"mine"}


def test_init_replaces_a_file_only_by_force(repo, run_assay):
    Path("assay.toml").symlink_to("elsewhere")
    assert "--force" in run_assay("init", repo, cwd=repo.parent, expect=2).stderr
    run_assay("init", repo, "--force", "--rev", "main~4", "--sandbox", "bwrap", cwd=repo.parent)
    assert "What Assay inferred" in Path("assay.toml").read_text()


@pytest.mark.parametrize("pattern", ["suite.json", "yield.json", "tasks/*/*.patch", "objects/pack/*.idx"])
def test_a_missing_file_is_rebuilt(repo, cache, pattern):
    min(Path("suite").glob(pattern)).unlink()
    assert assay.mine(repo, limit=1).kept == 2
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


def test_a_damaged_pack_is_named_and_then_rebuilt(repo, cache):
    (pack,) = Path("suite/objects/pack").glob("*.pack")
    content = bytearray(pack.read_bytes())
    content[len(content) // 2] ^= 1
    pack.write_bytes(content)
    with pytest.raises(assay.InputError, match=r"(?s)\.pack is missing or damaged.*assay mine"):
        assay.validate("suite")
    make_shallow(repo)
    with pytest.raises(assay.InputError, match="this clone lacks"):
        assay.mine(repo)
    assay.mine(repo.with_name("origin"))
    assert whole_tasks(cache) == ["Fix two", "Fix one"]


@pytest.mark.parametrize("pattern", ["tasks/*/task.json", "environments/*", "suite.json"])
def test_a_newer_format_is_never_called_edited_or_replaced(repo, pattern):
    edit_json(min(Path("suite").glob(pattern)), lambda record: record.update(format_version=2))
    before = contents()
    for command in (lambda: assay.validate("suite"), lambda: assay.mine(repo, force=True)):
        with pytest.raises(assay.InputError, match=r"(?s)format version 2.*Upgrade"):
            command()
    assert contents() == before


@pytest.mark.parametrize("has_attributes", [True, False])
def test_a_suite_survives_a_windows_checkout(repo, cache, has_attributes):
    if not has_attributes:  # as the first release wrote it
        Path("suite/.gitattributes").unlink()
    git("-C", "suite", "init", "--quiet")
    git("-C", "suite", "add", "--all")
    git("-C", "suite", "commit", "--quiet", "--message=Suite")
    git("-c", "core.autocrlf=true", "clone", "--quiet", "suite", "windows")
    assert (b"\r\n" in min(Path("windows/tasks").glob("*/statement.md")).read_bytes()) != has_attributes
    ours, theirs = map(assay.load_suite, ("suite", "windows"))
    assert list(map(theirs.identity, theirs.tasks)) == list(map(ours.identity, ours.tasks))
    assay.mine(repo, "windows")
    assert whole_tasks(cache, "windows") == ["Fix two", "Fix one"]


def test_readers_share_a_suite_and_exclude_writers(repo, cache, run_assay):
    opened = assay.load_suite("suite")
    with opened.objects(cache), opened.objects(cache):
        assert "is in use by" in run_assay("mine", repo, "--prune", cwd=repo.parent, expect=2).stderr
    with claim(Path("suite")), pytest.raises(assay.InputError, match="is writing to"):
        assay.validate("suite")
    assay.mine(repo, limit=1, prune=True)
    with pytest.raises(assay.InputError, match="changed since it was opened"), opened.objects(cache):
        pass


def test_a_suite_on_a_read_only_file_system_opens(repo):
    read = "import assay\nwith assay.load_suite('suite').held(): print('held')"
    script = 'mount --bind -o ro suite suite && "$0" -c "$1" && "$0" -m assay mine repo'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable, read]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("held\n", 2), done.stderr
    assert "not writable" in done.stderr


def test_the_real_repair_is_solved_and_a_planted_expected_file_is_not(repo):
    task = task_of(Path("suite"), "Fix two")
    assert "expected/two.txt" in (folder_of("Fix two") / "tests.patch").read_text()
    Path("assay.toml").write_text(
        "[tools.repair]\ncommand = 'echo FIXED = True >src/abacus/two.py'\n"
        "[tools.plant]\ncommand = 'echo FIXED = 1 >src/abacus/two.py; mkdir expected; printf 1 >expected/two.txt'\n"
    )
    run = assay.run("suite", ["repair", "plant"], "run", n=1, tasks=[task["id"]])
    assert (run.pass_rate("repair"), run.pass_rate("plant")) == (1, 0)


def test_older_rules_are_corrected_where_they_were_wrong(tmp_path, monkeypatch):
    history, out = start(tmp_path / "repo"), tmp_path / "suite"
    fix(history, "two", GOLDEN, files={"expected/two.txt": "True"})
    with monkeypatch.context() as old:
        old.setattr("assay.mining.verdicts.MINING_RULES", 1)
        old.setattr("assay.mining.split.test_data_of_change", lambda *_: ())
        assay.mine(history.folder, out, sandbox="bwrap")
    assert b"expected/two.txt" in min(out.glob("tasks/*/solution.patch")).read_bytes()
    assay.mine(history.folder, out)
    assert b"expected/two.txt" not in min(out.glob("tasks/*/solution.patch")).read_bytes()


def test_a_released_suite_keeps_its_task_and_has_its_losses_examined_again(tmp_path):
    history, out = History(tmp_path / "repo"), Path(shutil.copytree(RELEASED / "python", tmp_path / "suite"))
    history.commit("Start", SAMPLE.start)
    kept = history.commit(FIX, {**SAMPLE.tests, **SAMPLE.fix})
    lost = history.commit("Test more", {"src/abacus/b.py": "", "tests/test_b.py": "def test_b(): pass"})
    released = read_json(out / "verdicts" / f"{kept}.json")
    rejection = {"format_version": 1, "commit": lost, "settings": released["settings"], "reason": "still_red"}
    (verdict := out / "verdicts" / f"{lost}.json").write_text(json.dumps(rejection))
    before = contents(out, "tasks/*/*")
    assert assay.mine(history.folder, out).rejected == {"already_green": 1}
    assert (read_json(verdict)["rules"], contents(out, "tasks/*/*")) == (MINING_RULES, before)
    assert read_json(out / "verdicts" / f"{kept}.json") == released
    reached = verdict.stat().st_ino
    (out / "verdicts" / f"{kept}.json").unlink()
    assay.mine(history.folder, out)
    assert (verdict.stat().st_ino, contents(out, "tasks/*/*")) == (reached, before)


def test_a_failed_install_is_red_only_if_the_fix_mends_it(tmp_path):
    sound = manifest().replace("Sums", uuid.uuid4().hex)  # so that no install is found in the cache
    history = start(tmp_path / "repo", {"pyproject.toml": sound, "src/abacus/__init__.py": None})
    test = "def test_{0}():\n    import abacus\n"
    history.commit("Add the module", {"src/abacus/__init__.py": "", "tests/test_a.py": test.format("a")})
    history.commit(
        "Name a missing file", {"pyproject.toml": sound.replace("version", 'readme = "A.md"\nversion')}
    )
    tidied = {"src/abacus/__init__.py": "# Sums\n", "tests/test_a.py": test.format("b")}
    history.commit("Tidy", {"pyproject.toml": sound.replace('"1.0"', '"1.1"'), **tidied})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert task_of(tmp_path / "suite", "Add the module")["red_by"] == "load"
    lost = by_subject(tmp_path / "suite")["Tidy"]
    attempts = read_json(tmp_path / "suite/verdicts" / f"{lost['commit']}.json")["attempts"]
    assert lost["outcome"] != "kept"
    assert "without the commit's packaging files" in attempts[0]["result"]
