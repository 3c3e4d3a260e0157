"""One history of awkward test suites, mined once. Each test reads the verdict on one commit."""

import socket

import pytest

from fixtures.abacus import manifest
from tests.projects import by_subject, fix, names, read_json, start, task_of

pytestmark = pytest.mark.extended

ODD_IDS = """
@pytest.mark.parametrize("text", ["a b", "x::y", "]["])
def test_ids(text):
    assert FIXED

def test_café():
    assert FIXED
"""
VARYING = """
@pytest.mark.parametrize("text", [hex(id(object())) + str(os.getpid()) + str(time.time()), str(uuid.uuid4()), str(datetime.date.today())])
def test_varying_id(text):
    assert FIXED

@pytest.mark.parametrize("toss", range(40))
def test_at_random(toss):
    assert os.urandom(1)[0] % 2
"""
NETWORK = """
def test_internet():
    socket.gethostbyname("example.invalid")

def test_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(("localhost", server.getsockname()[1])).close()
    assert FIXED
"""
HIDDEN_FAILURES = """
class Case(unittest.TestCase):
    def test_sub(self):
        for value in (True, FIXED, True):
            with self.subTest(value):
                self.assertTrue(value)

@pytest.fixture
def resource():
    yield
    assert FIXED

def test_teardown(resource):
    pass

def test_xfail():
    if not FIXED:
        pytest.xfail("not yet")
"""
CRASH = """
def test_a_crash():
    if not FIXED:
        os.kill(os.getpid(), signal.SIGSEGV)

def test_b_after():
    pass
"""
OPTIONS = """
[tool.pytest.ini_options]
addopts = "-xq --cov abacus --cov-report=xml -n auto --maxfail=1 --strict-markers --strict-config tests"
filterwarnings = ["error"]
required_plugins = ["pytest-cov"]
flake8-ignore = "E501"
"""
SPAWNS = """
def test_spawned():
    child = multiprocessing.get_context("spawn").Process(target=os.getpid)
    child.start()
    child.join()
    assert child.exitcode == 0
"""
CEILINGS = {
    "memory": "hog = [b'x' * 10**7 for _ in range(80) if not time.sleep(0.02)]; time.sleep(3)",
    "processes": "subprocess.run('for i in $(seq 150); do sleep 5 & done; wait', shell=True)",
    "disk": "open('/work/big', 'wb').writelines(b'x' * 10**6 for _ in range(99))",
}


def build(folder, dead_address):
    history = start(folder, {"assay.toml": "[limits]\nmemory_mb = 500\nprocesses = 100\ndisk_mb = 40\n"})
    fix(history, "ids", ODD_IDS, "import pytest")
    fix(history, "varying", VARYING, "import datetime, os, time, uuid, pytest")
    fix(history, "network", NETWORK, "import socket")
    fix(history, "hidden", HIDDEN_FAILURES, "import unittest, pytest")
    fix(history, "crash", CRASH, "import os, signal")
    fix(history, "spawn", SPAWNS, "import multiprocessing, os")
    fix(history, "killed", head="import os, abacus.killed\nabacus.killed.FIXED or os.kill(os.getpid(), 9)")
    for name, statement in CEILINGS.items():
        fix(history, name, f"def test_greedy():\n    {statement}", "import subprocess, time")

    history.commit(
        "Add a name",
        {
            "src/abacus/named.py": "NAME = 1\n",
            "tests/test_named.py": "from abacus.named import NAME\ndef test_one(): pass\n",
            "tests/deep/conftest.py": "import abacus.named\n",
            "tests/deep/test_deep.py": "def test_two(): pass\n",
            "tests/test_base.py": "def test_base(): assert True\n",
        },
    )
    odd = "from abacus.paths import FIXED\ndef test_{}(): assert FIXED\n"
    paths = {
        "tests/[1]/test_x.py": odd.format("x"),
        "tests/test_a b $(x).py": odd.format("y"),
        "-x_test.py": odd.format("z"),
    }
    fix(history, "paths", files={**paths, "tests/test_\udce9.py": odd.format("w")})
    history.commit("Remove the odd paths", dict.fromkeys([*paths, "tests/test_\udce9.py"]))

    doctest = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return {}\n'
    runner = "import doctest, abacus.doc\ndef test_docs(): assert not doctest.testmod(abacus.doc).failed\n"
    history.commit("Break a doctest", {"src/abacus/doc.py": doctest.format(2)})
    history.commit("Fix a doctest", {"src/abacus/doc.py": doctest.format(1), "tests/test_doc.py": runner})

    reader = "from abacus.table import VALUE\ndef test_table(): assert open('tests/data/table.txt').read() == VALUE\n"
    table = {"src/abacus/table.py": "VALUE = 'a'\n", "tests/data/table.txt": "a"}
    history.commit("Add a table", {"src/abacus/table.py": table["src/abacus/table.py"]})
    history.commit("Test the table", {"tests/data/table.txt": "a", "tests/test_reader.py": reader})
    history.commit(
        "Change only test data", {"src/abacus/table.py": "VALUE = 'b'\n", "tests/data/table.txt": "b"}
    )

    more = "def test_second():\n    assert FIXED\n\ndef test_third():\n    pass"
    fix(history, "options", more, files={"pyproject.toml": manifest() + OPTIONS})
    # docopt 0.6.2 has invalid escapes, and comes only as source.
    fix(
        history,
        "dependency",
        head="import docopt",
        files={"pyproject.toml": manifest('"docopt==0.6.2"') + OPTIONS},
    )
    history.commit("Reset the manifest", {"pyproject.toml": manifest()})
    steady = "def test_settings():\n    assert settings().derandomize and settings().deadline is None"
    fix(history, "examples", steady, "from hypothesis import settings")
    fix(history, "undeclared", head="import six")
    impossible = manifest().replace('["pytest"]', '["pytest", "toml>=999"]')
    fix(history, "unobtainable", head="import toml", files={"pyproject.toml": impossible})
    dead = manifest().replace('["pytest"]', f'["pytest", "six @ {dead_address}/six-1.0.tar.gz"]')
    fix(history, "address", head="import six", files={"pyproject.toml": dead})
    history.check_out()


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def mine(out):
        (netrc := out.with_name("netrc")).write_text("machine 127.0.0.1 login a password b\n")
        with socket.socket() as unanswered:  # bound and not listening, so it refuses
            unanswered.bind(("127.0.0.1", 0))
            build(out.with_name("awkward"), f"http://127.0.0.1:{unanswered.getsockname()[1]}")
            run_assay(
                "mine",
                out.with_name("awkward"),
                "--out",
                out,
                "--sandbox",
                "bwrap",
                env={"UV_HTTP_RETRIES": "0", "NETRC": str(netrc)},
            )

    return once("awkward-suite", mine)


def test_odd_ids_stay_whole(suite):
    expected = ["test_café", "test_ids[][]", "test_ids[a b]", "test_ids[x::y]", "test_target"]
    assert names(task_of(suite, "Fix ids")["fail_to_pass"]) == expected


def test_what_varies_is_not_graded(suite):
    task = task_of(suite, "Fix varying")
    graded, excluded = {*task["fail_to_pass"], *task["pass_to_pass"]}, set(task["excluded"])
    assert not [test for test in graded if "varying_id" in test]
    assert len([test for test in excluded if "varying_id" in test]) == 9  # two ids a run, and today's date
    assert len([test for test in excluded if "at_random" in test]) > 15
    assert not graded & excluded


def test_loopback_works_and_the_internet_sinks_nothing(suite):
    task = task_of(suite, "Fix network")
    assert (names(task["fail_to_pass"]), task["pass_to_pass"]) == (["test_loopback", "test_target"], [])


def test_a_failed_subtest_or_teardown_is_a_failure_and_an_xfail_is_not(suite):
    task = task_of(suite, "Fix hidden")
    assert (names(task["fail_to_pass"]), task["pass_to_pass"]) == (
        ["Case::test_sub", "test_target", "test_teardown"],
        [],
    )


def test_a_crash_fails_its_own_test_and_the_rest_still_run(suite):
    task = task_of(suite, "Fix crash")
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (
        ["test_a_crash", "test_target"],
        ["test_b_after"],
    )


def test_a_killed_runner_is_not_red(suite):
    assert by_subject(suite)["Fix killed"]["reason"] == "no_tests_executed"


@pytest.mark.parametrize("name", CEILINGS)
def test_a_ceiling_is_named_and_mining_goes_on(suite, name):
    commit = by_subject(suite)[f"Fix {name}"]
    assert (commit["reason"], commit["detail"]) == ("over_ceiling", f"stopped at the {name} ceiling")


def test_a_missing_name_is_red_by_load_and_other_files_still_run(suite):
    task = task_of(suite, "Add a name")
    assert (task["red_by"], names(task["fail_to_pass"])) == ("load", ["test_one", "test_two"])
    assert task["pass_to_pass"] == ["tests/test_base.py::test_base"]


def test_odd_test_paths_run(suite):
    assert names(task_of(suite, "Fix paths")["fail_to_pass"]) == [
        "test_target",
        "test_w",
        "test_x",
        "test_y",
        "test_z",
    ]


def test_laying_the_tests_does_not_undo_a_fix_beside_its_doctest(suite):
    assert task_of(suite, "Fix a doctest")["fail_to_pass"] == ["tests/test_doc.py::test_docs"]


def test_changed_data_selects_the_tests_that_use_it(suite):
    assert task_of(suite, "Change only test data")["selection"] == ["tests/test_reader.py"]


def test_project_options_hide_no_outcome(suite):
    task = task_of(suite, "Fix options")
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (
        ["test_second", "test_target"],
        ["test_third"],
    )


def test_a_new_dependency_with_old_escapes_is_there_on_both_sides(suite):
    task = task_of(suite, "Fix dependency")
    lock = read_json(suite / "environments" / f"{task['environment']}.json")
    assert task["red_by"] == "assertion"
    assert lock["source_builds_as_of"] == "2024-03-01"
    assert "://" not in str(lock)


def test_a_test_can_spawn_a_process(suite):
    assert names(task_of(suite, "Fix spawn")["pass_to_pass"]) == ["test_spawned"]


def test_hypothesis_gives_the_same_examples_every_run(suite):
    assert names(task_of(suite, "Fix examples")["pass_to_pass"]) == ["test_settings"]


def test_the_search_adds_an_undeclared_test_dependency(suite):
    task = task_of(suite, "Fix undeclared")
    attempts = read_json(suite / "verdicts" / f"{task['commit']}.json")["attempts"]
    assert [attempt["result"] for attempt in attempts] == ["missing_dependency: needs the module six", "kept"]


def test_a_dependency_that_no_index_has_is_an_environment_failure(suite):
    commit = by_subject(suite)["Fix unobtainable"]
    assert (commit["outcome"], commit["detail"]) == ("environment_failure", "needs the module toml")


def test_a_dead_address_in_a_manifest_does_not_stop_the_mine(suite):
    commit = by_subject(suite)["Fix address"]
    assert (commit["reason"], commit["detail"]) == ("resolve_failed", "could not resolve six")
