import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.errors import InputError
from assay.history import Snapshot, merges, open_repository, walk
from assay.history.fill import fill
from assay.mining.mine import count_candidates
from assay.mining.request import MineRequest
from assay.records.suite import Selection
from fixtures.history import History


@pytest.fixture
def history(tmp_path):
    built = History(tmp_path / "repository")
    built.commit("root", {"a.py": "0"})
    built.commit("on stable", {"s.py": "1"}, "stable")
    built.commit("feature one", {"f.py": "1"}, "feature")
    built.commit("direct", {"lib/a.py": "1", "tests/test_a.py": "1"})
    built.commit("Merge branch 'main' into feature", {"lib/a.py": "1"}, "feature", merge="main")
    built.commit("feature two", {"tests/test_f.py": "1"}, "feature")
    built.commit(
        "Merge pull request #1 from x/feature\n\nThe title",
        {"f.py": "1", "tests/test_f.py": "1"},
        merge="feature",
    )
    built.tips["backport"] = built.tips["stable"]
    built.commit("backport", {"b.py": "1"}, "backport")
    built.commit("Merge pull request #2 from x/master", {"b.py": "1"}, "stable", merge="backport")
    built.commit("Bring the fixes forward", {"b.py": "1", "s.py": "1"}, merge="stable")
    built.commit("empty", {})
    return built


def subjects(folder, cache, **selection):
    with open_repository(str(folder), cache) as repository:
        changes = walk(repository.store.git, repository.resolve("HEAD"), Selection(**selection))
        return {change.subject[:21]: change.paths for change in changes}


def test_a_pull_request_is_one_change_and_a_sync_is_opened_up(history, cache):
    assert list(subjects(history.folder, cache).items()) == [
        ("empty", ()),
        ("Merge pull request #2", ("b.py",)),
        ("Merge pull request #1", ("f.py", "tests/test_f.py")),
        ("direct", ("lib/a.py", "tests/test_a.py")),
        ("on stable", ("s.py",)),
        ("root", ()),
    ]


def test_the_commit_walk_follows_rev_list(history, cache):
    expected = history.git("log", "--no-merges", "--format=%s", "-4").splitlines()
    assert list(subjects(history.folder, cache, walk="commits", limit=4)) == expected


def test_selection(history, cache):
    assert list(subjects(history.folder, cache, path="lib", limit=1)) == ["direct"]
    assert list(subjects(history.folder, cache, commits=(history.tips["backport"],))) == ["backport"]
    one_day = MineRequest(str(history.folder), since="2024-03-05", until="2024-03-05", walk="commits")
    assert count_candidates(one_day, cache).examined == 3


def test_a_merges_messages_include_its_branch(history, cache):
    with open_repository(str(history.folder), cache) as repository:
        messages = repository.messages(*map(repository.resolve, ("main~2", "main~3")))
    assert messages == ["Merge pull request #1 from x/feature\n\nThe title", "feature one", "feature two"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.lists(st.integers(0, 99), min_size=1, max_size=3), st.booleans()), max_size=25))
def test_every_commit_counts_exactly_once(shape):
    graph = {"0": merges.Commit((), 0, "root")}
    for number, (picks, syncs) in enumerate(shape, 1):
        parents = tuple(dict.fromkeys(str(pick % number) for pick in picks))
        graph[str(number)] = merges.Commit(parents, number, "Merge branch 'stable'" if syncs else "work")

    def reach(*tips):
        found = set(tips)
        for commit in reversed(graph):
            found |= set(graph[commit].parents) if commit in found else set()
        return found

    tip = str(len(shape))
    changes = merges.changes(graph, tip)
    inside = {commit for change in changes for commit in reach(change) - reach(*graph[change].parents[:1])}
    assert {commit for commit in reach(tip) if len(graph[commit].parents) < 2} <= inside
    for change in changes:
        brought = reach(*graph[change].parents[1:]) - reach(*graph[change].parents[:1])
        assert not brought & changes


def test_a_shallow_boundary_is_named(history, cache, tmp_path):
    history.git("clone", "--quiet", "--depth=1", f"file://{history.folder}", str(tmp_path / "shallow"))
    counts = count_candidates(MineRequest(str(tmp_path / "shallow")), cache)
    assert (counts.examined, counts.skipped) == (1, {"shallow_boundary": 1})


def test_every_kind_of_clone_gives_the_same_walk_and_is_left_untouched(history, cache, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in history.folder.rglob("*")}

    expected = subjects(history.folder, cache)
    history.check_out()
    history.git("clone", "--quiet", "--bare", ".", str(tmp_path / "bare.git"))
    history.git("worktree", "add", "--quiet", "--detach", str(tmp_path / "linked"))
    (history.folder / "a.py").write_text("dirty")
    before = state()
    for location in (history.folder, tmp_path / "bare.git", tmp_path / "linked", f"file://{history.folder}"):
        assert subjects(location, cache) == expected
    assert state() == before


def test_an_empty_repository_is_named(tmp_path, cache):
    with pytest.raises(InputError, match="has no commits"):
        count_candidates(MineRequest(str(History(tmp_path / "empty").folder)), cache)


def test_submodules_and_lfs_files_are_filled_from_the_clone_or_named(tmp_path, cache):
    def pointer(content):
        oid = hashlib.sha256(content).hexdigest()
        return oid, f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"

    inner = History(tmp_path / "inner")
    held, (oid, text) = inner.commit("Inner", {"table.txt": "primes"}), pointer(b"large")
    outer = History(tmp_path / "outer")
    inner.git("clone", "--quiet", "--bare", ".", str(outer.folder / ".git/modules/vendor/held"))
    stored = outer.folder / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid
    stored.parent.mkdir(parents=True)
    stored.write_bytes(b"large")
    links = {"vendor/held": ("160000", held), "vendor/absent": ("160000", "1" * 40)}
    commit = outer.commit(
        "Outer", {**links, ".gitattributes": "*.bin filter=lfs\n", "a.bin": text, "b.bin": pointer(b"?")[1]}
    )
    with open_repository(str(outer.folder), cache) as repository:
        filled = fill(repository.store, repository.git_folder, repository.store.tree_of(commit))
        snapshot = Snapshot(repository.store, filled.tree)
        assert (snapshot.read("vendor/held/table.txt"), snapshot.read("a.bin")) == (b"primes", b"large")
    assert filled.missing == ("submodule vendor/absent", "LFS file b.bin")
