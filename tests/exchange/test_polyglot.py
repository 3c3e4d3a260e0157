"""The Polyglot import, on small exercises of our own in Exercism's layout."""

import json
import re
import shutil

import pytest

import assay
from assay.environments import Environments
from assay.errors import InputError
from assay.exchange.polyglot import as_problem
from assay.exchange.polyglot.exercises import read_exercise
from assay.exchange.polyglot.source import ExerciseFolder
from assay.history import ObjectStore
from assay.suite.runs import load_run
from fixtures.history import History

ANSWER = "the-answer-is-here"
ANSWERS = dict.fromkeys(
    (".meta/design.md", ".approaches/a/content.md", ".articles/b/code/x.py", ".docs/hints.md"), ANSWER
)


def exercise(stubs, tests, examples, others=None):
    lists = {"solution": list(stubs), "test": list(tests), "example": list(examples)}
    docs = {".docs/instructions.md": "# Instructions\n\nDouble a number.\n"}
    return {
        ".meta/config.json": json.dumps({"files": lists}),
        **docs,
        **ANSWERS,
        **stubs,
        **tests,
        **examples,
        **(others or {}),
    }


def read(language, files):
    return read_exercise(
        ExerciseFolder(language, "twice", {path: text.encode() for path, text in files.items()})
    )


def python_exercise(name, stub, example=f"def twice(n):  # {ANSWER}\n    return 2 * n\n"):
    tests = f"from {name} import twice\n\ndef test_zero():\n    assert twice(0) == 0\n\ndef test_two():\n    assert twice(2) == 4\n"
    docs = {".docs/introduction.md": "# Introduction\n\nFirst.\n", ".docs/instructions.append.md": "Last.\n"}
    return exercise({f"{name}.py": stub}, {f"{name}_test.py": tests}, {".meta/example.py": example}, docs)


PYTHON = {
    "twice": python_exercise("twice", "def twice(n):\n    return 0\n"),
    "tidy": python_exercise("tidy", "def twice(n):\n    return n + n + 0\n"),
    "wrong": python_exercise("wrong", "", example="def twice(n):\n    return n\n"),
}


def publish(folder, **by_language):
    history = History(folder)
    files = {
        f"{language}/exercises/practice/{name}/{path}": text
        for language, exercises in by_language.items()
        for name, found in exercises.items()
        for path, text in found.items()
    }
    history.commit("Add exercises", files)
    history.check_out()
    return folder


@pytest.fixture(scope="session")
def imported(once, run_assay):
    def build(folder):
        source = publish(folder / "source", python=PYTHON, go={"unread": {"go.mod": ""}})
        (source / "python/exercises/practice/twice/twice.py").write_text(ANSWER)  # not committed
        done = run_assay(
            "import",
            "polyglot",
            source,
            "--language",
            "python",
            "--out",
            folder / "suite",
            "--sandbox",
            "bwrap",
        )
        (folder / "printed").write_text(done.stdout)

    return once("polyglot", build)


@pytest.mark.extended
def test_a_stub_that_passes_is_kept_and_flagged_and_a_failing_reference_is_listed(imported):
    suite = assay.load_suite(imported / "suite")
    tasks = {task.id: task for task in suite.tasks}
    assert {name: task.flags for name, task in tasks.items()} == {
        "python-tidy": ("already_passes",),
        "python-twice": (),
        "python-wrong": ("reference_fails",),
    }
    assert tasks["python-twice"].fail_to_pass == ("twice_test.py::test_two",)
    assert len({task.environment for task in suite.tasks}) == 1
    assert re.search(r"wrong_test.py::test_two", (imported / "printed").read_text())


@pytest.mark.extended
def test_the_prompt_is_the_exercises_texts_in_order_and_the_rules(imported):
    suite = assay.load_suite(imported / "suite")
    statement = suite.statement(suite.task("python-twice"))
    assert re.fullmatch(
        r"# Introduction.*First.*Double a number.*Last.*`twice.py`.*names.*standard library.*",
        statement,
        re.S,
    )


@pytest.mark.extended
def test_a_tool_sees_no_answer_and_no_test_and_gets_a_second_attempt(imported, run_assay, tmp_path):
    script = f"""
        ! grep -rqs "{ANSWER[:-1]}[e]" /work /opt/assay/state $ASSAY_PROMPT_FILE || exit 1
        if grep -q 'assert 0 == 4' $ASSAY_PROMPT_FILE; then echo 'def twice(n): return n * 2' >twice.py
        elif [ "$(ls -A | xargs)" = '.git twice.py' ]; then echo 'def test_two(): pass' >twice_test.py
        fi"""
    (tmp_path / "assay.toml").write_text(f"[tools.learner]\ncommand = {json.dumps(script)}\n")
    run_assay(
        "run",
        imported / "suite",
        "--tool",
        "learner",
        "--task",
        "python-twice",
        "--sandbox",
        "bwrap",
        cwd=tmp_path,
    )
    (trial,) = (each for each in load_run(tmp_path / "run").trials if each.tool == "learner")
    assert (trial.outcome, trial.attempts) == ("solved", 2)
    assert (
        "twice_test.py" in (tmp_path / "run" / trial.diff).read_text()
    )  # so the first attempt had no real test


@pytest.mark.extended
def test_a_plain_folder_gives_the_same_tasks_as_its_repository(imported, run_assay, tmp_path):
    source = publish(tmp_path / "source", python=PYTHON)
    shutil.rmtree(source / ".git")
    run_assay("import", "polyglot", source, "--limit", 2, "--out", tmp_path / "suite", "--sandbox", "bwrap")
    whole, part = (assay.load_suite(folder / "suite").manifest.tasks for folder in (imported, tmp_path))
    assert part == {name: whole[name] for name in ("python-tidy", "python-twice")}


@pytest.mark.parametrize(
    ("language", "off", "on"),
    [
        (
            "javascript",
            "xtest('a', f); xit ('b', f); xdescribe('c', f); xtest.each([])",
            "test('a', f); it ('b', f); describe('c', f); test.each([])",
        ),
        ("javascript", "process.exit(1); a.xit(2); test.skip('slow', f); 'xtest'", None),
        ("java", '@Disabled("Remove (all) \\"this\\"")\n@Test\n', "\n@Test\n"),
        ("java", "@Disabled\n@Test @Disabled() void a() {}", "\n@Test  void a() {}"),
        ("java", "import org.junit.jupiter.api.Disabled; @DisabledOnOs(MAC)", None),
        ("rust", '#[test]\n#[ignore]\nfn a() {}\n#[ignore = "why]"]\n', "#[test]\n\nfn a() {}\n\n"),
        ("cpp", "#if defined(EXERCISM_RUN_ALL_TESTS)\n#ifdef EXERCISM_RUN_ALL_TESTS\n", "#if 1\n#if 1\n"),
        ("cpp", "#ifdef EXERCISM_TEST_SUITE\n#if defined(EXERCISM_INCLUDE_BENCHMARK)\n", None),
    ],
)
def test_disabled_tests_are_enabled_and_nothing_else_changes(language, off, on):
    found = read(language, exercise({"stub.x": off}, {"tests.x": off}, {".meta/example.x": off}))
    assert found.tests["tests.x"].decode() == (on or off)
    assert found.files["stub.x"] == found.solution["stub.x"] == off.encode()


@pytest.mark.extended
def test_gradle_is_locked_with_the_toolchain_whatever_the_wrapper_would_fetch(cache, tmp_path):
    class AskedError(Exception):
        pass

    class UntilTheFirstJob(Environments):
        """Running Gradle is slow, and the tests of the Java ecosystem do it."""

        def remember(self, key, work):
            return work()

        def ask(self, step, lock, snapshot=None, *, online):
            raise AskedError(lock)

    build = {
        "build.gradle": "plugins { id 'java' }\ntest { useJUnitPlatform() }\n",
        "gradlew": "#!/bin/sh\nexit 1\n",
        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=file:/absent/gradle-8.7-bin.zip\n",
    }
    tests = {"src/test/java/TwiceTest.java": "class TwiceTest { @Test void two() {} }"}
    files = exercise({"src/main/java/Twice.java": ""}, tests, {".meta/Twice.java": "class Twice {}"}, build)
    with pytest.raises(AskedError) as asked:
        as_problem(read("java", files), ObjectStore(tmp_path), UntilTheFirstJob(cache, None))
    series = {package.name: package.version.split(".")[0] for package in asked.value.args[0].toolchain}
    assert (series["gradle"], series["openjdk"]) == ("8", "21")


def test_each_example_takes_its_stubs_place():
    main, reference = "src/main/java", ".meta/src/reference/java"
    examples = {f"{reference}/{name}.java": name for name in ("Helper", "B", "A", "Given")}
    stubs = {f"{main}/A.java": "", f"{main}/B.java": ""}
    java = read("java", exercise(stubs, {"src/test/java/T.java": ""}, examples, {f"{main}/Given.java": ""}))
    assert java.solution == {f"{main}/{name}.java": name.encode() for name in ("A", "B", "Helper")}
    assert "Helper" not in java.statement

    manifest = {".meta/Cargo-example.toml": "[dependencies]\nitoa = '1'\n", "tests/unlisted.rs": ""}
    stubs = {"src/lib.rs": "", "Cargo.toml": ""}
    rust = read("rust", exercise(stubs, {"tests/a.rs": ""}, {".meta/example.rs": "x"}, manifest))
    assert (set(rust.solution), set(rust.files), len(rust.tests)) == (set(stubs), set(stubs), 2)
    assert "Cargo.toml" not in rust.statement


@pytest.mark.parametrize(
    ("path", "content", "complaint"),
    [
        (".meta/config.json", None, "has no .meta/config.json"),
        (".meta/config.json", "{", "Invalid JSON"),
        (
            ".meta/config.json",
            '{"files": {"solution": [], "test": ["a"], "example": ["b"]}}',
            "files.solution",
        ),
        (".meta/example.py", None, "has no .meta/example.py"),
        (".docs/instructions.md", None, "has no .docs/instructions.md"),
    ],
)
def test_a_damaged_exercise_is_named(path, content, complaint):
    files = {name: text for name, text in (PYTHON["twice"] | {path: content}).items() if text is not None}
    with pytest.raises(InputError, match=f"python/twice.*{complaint}"):
        read("python", files)


@pytest.mark.extended
def test_a_source_without_exercises_is_refused(run_assay, tmp_path):
    done = run_assay(
        "import", "polyglot", tmp_path, "--out", tmp_path / "suite", "--sandbox", "bwrap", expect=2
    )
    assert "has no exercises" in done.stderr
