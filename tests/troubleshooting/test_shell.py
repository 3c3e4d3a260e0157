"""`assay shell`, for tasks and for commits that were lost at each stage."""

import fcntl
import os
import pty
import shutil
import struct
import subprocess
import sys
import termios

import pytest

import assay
from tests.projects import by_subject, fix, start

NEEDS_A_FILE = "def test_more(): pass\n\nimport acme_private_helper\n"


def build(folder):
    history = start(folder / "repo")
    fix(history, "kept")
    fix(history, "lacking", NEEDS_A_FILE)
    assay.mine(history.folder, folder / "suite", sandbox="bwrap", jobs=1)


@pytest.fixture
def mined(once):
    return once("shell", build)


def commit(suite, subject):
    return by_subject(suite)[subject]["commit"][:9]


def shell_command(suite, subject, *arguments):
    return [sys.executable, "-m", "assay", "shell", str(suite), commit(suite, subject), *map(str, arguments)]


def shell(suite, subject, *arguments, stdin=b""):
    command, variables = shell_command(suite, subject, *arguments), {**os.environ, "MADE_UP_TOKEN": "hush"}
    return subprocess.run(command, input=stdin, capture_output=True, env=variables)


def test_a_task_is_red_and_with_fixed_it_is_green(mined):
    red = shell(mined / "suite", "Fix kept", "--", "assay-test")
    assert (red.returncode, b"1 failed" in red.stdout) == (1, True)
    assert shell(mined / "suite", "Fix kept", "--fixed", "--", "python", "-m", "pytest").returncode == 0


def test_streams_and_the_status_pass_through_unchanged(mined, sandbox_kind):
    data = bytes(range(256)) * 8000
    script = 'cat; echo "[$MADE_UP_TOKEN] $1" >&2; yes >/dev/null & exit 7'
    arguments = ("--sandbox", sandbox_kind, "--", "sh", "-c", script, "sh", "it's $HOME")
    done = shell(mined / "suite", "Fix kept", *arguments, stdin=data)
    assert (done.returncode, done.stderr, done.stdout == data) == (7, b"[] it's $HOME\n", True)


def test_a_terminal_gets_an_interactive_shell_and_its_modes_back(mined, sandbox_kind):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    modes, seen = termios.tcgetattr(theirs), bytearray()

    def answer(awaited, typed):
        while awaited not in seen:
            seen.extend(os.read(ours, 4096))
        del seen[: seen.index(awaited) + len(awaited)]
        os.write(ours, typed)

    command = shell_command(mined / "suite", "Fix kept", "--sandbox", sandbox_kind)
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        answer(b"(assay) /work", b"stty size; sh -c 'echo $((6 * 7))! && exec sleep 9999'\n")
        answer(b"31 97", b"")
        answer(b"42!", b"\x03")  # it ends the sleep, and neither the shell nor Assay
        answer(b"(assay) /work", b"exit 5\n")
        assert process.wait() == 5
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_a_lost_commit_opens_where_it_failed(mined):
    script = b"echo >acme_private_helper.py; assay-test >/dev/null || exit 9; rm acme_*; assay-test"
    done = shell(mined / "suite", "Fix lacking", "--fixed", stdin=script)
    assert (done.returncode, b"No module named 'acme_private_helper'" in done.stdout) == (1, True)


@pytest.mark.extended
def test_a_reader_that_leaves_and_a_time_limit_both_end_the_command(mined):
    command = shell_command(mined / "suite", "Fix kept", "--", "yes")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert process.wait() == 141
    done = shell(mined / "suite", "Fix kept", "--timeout", 1, "--", "sleep", 9999)
    assert (done.returncode, b"time ceiling" in done.stderr) == (124, True)


def test_what_cannot_be_opened_is_named(mined, tmp_path, run_assay):
    suite = shutil.copytree(mined / "suite", tmp_path / "suite")
    assert "was skipped" in run_assay("shell", suite, commit(suite, "Break kept"), expect=2).stderr
    assert "is not among the commits" in run_assay("shell", suite, "fffffff", expect=2).stderr
    other = start(tmp_path / "other").folder
    assert (
        "lacks" in run_assay("shell", suite, commit(suite, "Fix lacking"), "--repo", other, expect=2).stderr
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "note", "script"),
    [
        (
            'constraints = ["pytest>9000"]',
            "",
            "python -c 'import abacus.lost' && ! python -c 'import pytest'",
        ),
        ('setup = ["echo no luck; false"]', "only its toolchain", "python -V && test -f tests/test_lost.py"),
        ('before_tests = ["touch ready"]\nservices = ["redis"]', "", "test -f ready && redis-cli ping"),
    ],
    ids=["unresolved", "unbuilt", "with-services"],
)
def test_it_has_as_much_of_an_environment_as_the_commit_got(tmp_path, settings, note, script):
    history = start(tmp_path / "repo")
    fix(history, "lost", NEEDS_A_FILE)
    (tmp_path / "assay.toml").write_text(f'[environment]\npython = "3.12"\ncutoff = "2024-03-01"\n{settings}')
    assert not assay.mine(
        history.folder, tmp_path / "s", config=tmp_path / "assay.toml", sandbox="bwrap"
    ).kept
    done = shell(tmp_path / "s", "Fix lost", "--", "sh", "-c", script)
    assert (done.returncode, note in done.stderr.decode()) == (0, True), done.stderr
