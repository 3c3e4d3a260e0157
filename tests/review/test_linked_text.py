"""The fix of `halve` was committed on 5 March at three."""

import socket
import time
from types import SimpleNamespace

import pytest

import assay
from assay.errors import InputError, NetworkError
from assay.review.trackers import api
from assay.review.trackers.opening import locate, read_token
from tests.review.trackers import TOKEN, Post, serving

FILED, EDITED, OPENED, REVIEWED, LATER = (
    f"2024-03-{day}:00:00Z" for day in ("01T09", "02T09", "04T09", "04T12", "09T09")
)
both = pytest.mark.parametrize("kind", ["github", "gitlab"])


def post(title, body, when=FILED, **more):
    return Post([(when, title)], [(when, body)], **more)


@pytest.fixture
def site(suite, halve, monkeypatch):
    monkeypatch.setenv("SITE_TOKEN", TOKEN)
    with serving() as site:
        site.task = assay.load_suite(suite).task(halve)
        site.messages = {site.task.commit: "Halve within the rate limit", site.task.base_commit: "Start"}
        site.posts[1] = post("Half of three is one", "I expected one and a half.")
        site.posts[9] = post("Keep fractions", "Callers round.\n- [x] Tested\n", OPENED, closes=[1])
        site.posts[9].commits = [site.task.commit]
        yield site


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=waited.append, time=time.time))
    return waited


@pytest.fixture
def fetch(cli, suite, site, halve, waits):
    def run(kind, url=None):
        cli("tasks", "fetch", suite, f"--{kind}", url or site.url, "--token-env", "SITE_TOKEN")
        return assay.load_suite(suite).statement(site.task)

    return run


@both
def test_the_issue_and_the_pull_request_join_the_statement(fetch, kind, site, suite, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    paragraphs = ["Half of three is one", "I expected one and a half.", "Keep fractions", "Callers round."]
    assert fetch(kind) == "\n\n".join([*paragraphs, "Halve odd numbers exactly\n"])
    assert assay.load_suite(suite).review_counts().reworded == {"tracker": 1}
    assert not any(TOKEN.encode() in file.read_bytes() for file in suite.rglob("*") if file.is_file())


@both
def test_no_later_edit_leaks(fetch, kind, site):
    issue, pull = site.posts[1], site.posts[9]
    issue.bodies += [(EDITED, "Five is wrong too."), (REVIEWED, "LEAK"), *[(LATER, "LEAK")] * 3]
    pull.titles += [(LATER, "LEAK"), ("2024-03-10T09:00:00Z", "LEAK again")]
    pull.closes += [2, 3]
    site.posts[2] = post("LEAK", "LEAK", REVIEWED)
    site.posts[3] = Post([(FILED, "Seven too")], [(FILED, None), (LATER, "LEAK")])
    text = fetch(kind)
    assert ["LEAK" in text, "deleted" in text] == [False, False]
    assert all(part in text for part in ("Half of three", "Seven too", "Callers round"))
    # Only GitHub gives what a text said before.
    assert ["Five is wrong too" in text, "Keep fractions" in text] == [kind == "github"] * 2


@both
def test_a_larger_pull_request_is_not_used_but_the_commits_own_issue_is(fetch, kind, site):
    site.posts[9].commits.insert(0, site.task.base_commit)
    site.posts[2] = post("Odd halves lose their fraction", "")
    site.messages[site.task.commit] = "Halve\n\nFixes #2, closes #404, fixes other/secret#1"
    assert fetch(kind) == "Odd halves lose their fraction\n\nHalve odd numbers exactly\n"


def test_a_pull_request_that_quotes_the_fix_is_left_off(fetch, site):
    site.posts[9].bodies = [(OPENED, "Use `number / 2`.")]
    assert fetch("github").endswith("one and a half.\n\nHalve odd numbers exactly\n")


def test_the_users_words_stay(fetch, cli, suite, halve, tmp_path):
    (tmp_path / "mine.md").write_text("My own words\n")
    cli("tasks", "reword", suite, halve, "--file", "mine.md")
    assert fetch("github") == "My own words\n"


@pytest.mark.parametrize(
    ("kind", "fault", "least"),
    [
        ("gitlab", (429, {"Retry-After": "30"}, b"Retry later"), 30),
        ("gitlab", (502, {}, b"<html>"), 1),
        ("github", (403, {}, {"message": "You have exceeded a secondary rate limit"}), 60),
        ("github", (200, {"x-ratelimit-remaining": "0"}, {"errors": [{"type": "RATE_LIMITED"}]}), 200),
    ],
    ids=range(4),
)
def test_a_limit_or_a_passing_fault_is_waited_out(fetch, site, waits, kind, fault, least):
    fault[1]["x-ratelimit-reset"] = str(int(time.time()) + 600)
    site.faults[2] = fault
    assert "Half of three" in fetch(kind)
    assert len(waits) == 1
    assert waits[0] >= least


def test_a_long_limit_stops_the_command_and_loses_nothing(fetch, site, suite, cli, halve, thin):
    first, second = assay.load_suite(suite).tasks
    site.messages = {first.commit: "Fixes #1", second.commit: "Fixes #1"}
    del site.posts[9]
    site.faults[6] = (429, {"Retry-After": "3000"}, b"")
    with pytest.raises(NetworkError, match="used up, for 3,000 s more"):
        fetch("gitlab")
    assert list(assay.load_suite(suite).review.tasks) == [first.id]
    fetch("gitlab")
    assert set(assay.load_suite(suite).review.tasks) == {halve, thin}


@both
def test_each_fault_is_named(fetch, kind, site, suite, monkeypatch):
    with pytest.raises(InputError, match=r"has no .* team/other"):
        fetch(kind, site.url.replace("abacus", "other"))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and not listening
        with pytest.raises(NetworkError, match="cannot be reached: Connection refused"):
            fetch(kind, f"http://127.0.0.1:{ours.getsockname()[1]}/team/abacus")
    site.faults[len(site.requests)] = (200, {}, b"<html>Sign in</html>")
    with pytest.raises(NetworkError, match="did not answer as its API should"):
        fetch(kind)
    site.messages = {}
    with pytest.raises(InputError, match="none of the suite's commits"):
        fetch(kind)
    monkeypatch.setenv("SITE_TOKEN", "another-made-up-token")
    with pytest.raises(InputError, match="refused the token with 401") as refusal:
        fetch(kind)
    assert "another-made-up" not in str(refusal.value)
    assert not (suite / "review.json").exists()


def test_the_token_goes_to_no_other_host(fetch, site, cli, suite, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with pytest.raises(InputError, match="needs a token of its own"):
        cli("tasks", "fetch", suite, "--github", site.url)
    assert site.requests == []
    with serving() as other:
        site.faults[0] = (301, {"Location": other.url}, b"")
        with pytest.raises(InputError, match="redirects"):
            fetch("gitlab")
        site.faults[4] = (200, {"Link": f'<{other.url}>; rel="next"'}, [])
        fetch("gitlab")
        assert any(each["path"].endswith("merge_requests?per_page=100&page=2") for each in site.requests)
    assert other.requests == []


def test_addresses_are_read_with_no_request(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    root, project = locate("github", "https://github.com/team/shop.git", None)
    assert (root, project, read_token(root, None)) == ("https://api.github.com/graphql", "team/shop", TOKEN)
    served_below = locate("gitlab", "https://a.invalid/git/x/y/z/", "https://a.invalid/git/api/v4")
    assert served_below == ("https://a.invalid/git/api/v4", "x/y/z")
    for url, cause in [
        ("http://a.invalid/x/y", "unencrypted"),
        ("https://me:word@a.invalid/x/y", "more than a host"),
        ("git@a.invalid:x/y", "not valid"),
        ("https://a.invalid/x/../y", "not a project's address"),
    ]:
        with pytest.raises(InputError, match=cause):
            locate("gitlab", url, None)
