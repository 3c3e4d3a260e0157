"""Each mistake gets one message and its exit code, and nothing is written."""

import shutil
import subprocess
import sys

import pytest

from assay.cache import open_cache
from tests.projects import start


@pytest.mark.extended
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine", "absent"], "is not a folder"),
        (["mine", "."], "is not a git repository"),
        (["mine", "{repo}/src"], "--path src"),
        (["mine", "file:///absent"], "could not be cloned"),
        (["mine", "{repo}", "--rev", "nowhere"], "has no revision 'nowhere'"),
        (["mine", "{repo}", "--commit=--all"], "has no revision '--all'"),
        (["mine", "{repo}", "--since", "last week"], "is not a date"),
        (["mine", "{repo}", "--since", "2024-02-02", "--until", "2024-02-01"], "is after"),
        (["mine", "{repo}", "--path", "nowhere"], "names no folder"),
        (["mine", "{repo}", "--config", "absent.toml"], "cannot be read"),
        (["mine", "{repo}", "--config", "broken.toml"], "broken.toml, line 2"),
        (["mine", "{repo}", "--config", "escape.toml"], "not a file in or below its folder"),
        (["mine", "{repo}", "--config", "image.toml", "--sandbox", "bwrap"], "need Docker"),
        (["mine", "{repo}", "--out", "."], "holds something other than a suite"),
        (["mine", "{repo}", "--out", "broken.toml"], "cannot be the output folder"),
        (["mine", "{repo}", "--jobs", "0"], "--jobs"),
        (["validate", "."], "is not a suite"),
        (["explain", ".", "abc"], "is not a suite"),
    ],
)
def test_bad_input(run_assay, fixture_repository, tmp_path, arguments, message):
    files = {
        "broken.toml": "[limits]\ncpu = 1\n",
        "escape.toml": '[environment]\ndockerfile = "/etc/passwd"\n',
        "image.toml": '[environment]\nsystem_packages = ["jq"]\n',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = run_assay(*(word.format(repo=fixture_repository) for word in arguments), cwd=tmp_path, expect=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("Error:"), "Traceback" in done.stderr) == ("", 1, False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_no_usable_sandbox(run_assay, fixture_repository, tmp_path):
    variables = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = run_assay("mine", fixture_repository, "--sandbox", "docker", cwd=tmp_path, env=variables, expect=3)
    assert "No sandbox can be used" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_suite_of_another_repository_is_not_overwritten(run_assay, fixture_suite, tmp_path):
    suite = shutil.copytree(fixture_suite, tmp_path / "suite")
    assert (
        "another repository"
        in run_assay("mine", start(tmp_path / "other").folder, "--out", suite, expect=2).stderr
    )
    assert subprocess.run(["diff", "-r", suite, fixture_suite]).returncode == 0


def test_a_newer_format_is_refused_by_name(run_assay, tmp_path):
    (tmp_path / "suite.json").write_text('{"format_version": 99}')
    assert "Upgrade Assay" in run_assay("validate", tmp_path, expect=2).stderr


def test_a_dry_run_counts_and_writes_nothing(run_assay, fixture_repository, tmp_path):
    assert run_assay("mine", fixture_repository, "--dry-run", cwd=tmp_path).stdout.split()[-2:] == [
        "candidates",
        "18",
    ]
    assert not list(tmp_path.iterdir())


def test_prune_removes_only_what_assay_made_and_waits_for_other_commands(run_assay, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    variables = {"ASSAY_CACHE_DIR": str(tmp_path)}
    with open_cache(tmp_path) as cache:
        entry = cache.entry("environments", "key", lambda folder: (folder / "file").touch())
        assert "environments" in run_assay("cache", "list", env=variables).stdout
        assert "Another Assay command" in run_assay("cache", "prune", env=variables, expect=2).stderr
        assert entry.exists()
    run_assay("cache", "prune", env=variables)
    assert not entry.exists()
    assert (tmp_path / "mine.txt").read_text() == "kept"


@pytest.mark.extended
def test_doctor_passes_with_no_engine(run_assay, tmp_path):
    lines = run_assay("doctor", env={"DOCKER_HOST": f"unix://{tmp_path}/none"}).stdout.splitlines()
    marks = {line.split()[1]: line.split()[0] for line in lines}
    assert (marks["docker"], marks["bwrap"], marks["packages"]) == ("warn", "ok", "ok")


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "assay", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {
        "aiohttp",
        "docker",
        "git",
        "jinja2",
        "numpy",
        "pydantic",
        "rattler",
        "rich",
        "scipy",
    }
