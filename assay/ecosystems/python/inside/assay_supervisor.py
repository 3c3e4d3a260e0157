"""What the test runners share. Tests run in a child process: one that crashes or hangs it is failed, and the
rest still run."""

import contextlib
import glob
import json
import os
import re
import signal
import sys
import time
import traceback
from typing import Callable, Dict, List, Set

EVENTS = "/out/events.jsonl"
CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)
MOST_CRASHES = 25
MESSAGE_CHARACTERS = 2000  # from each end
PLANTED_FILE = re.compile(r"(?:.*/)?(test_[0-9a-f]+)\.py\Z", re.S)
PLANTED_TEXT = "def {}():\n    assert 0\n"
# The miner knows these two by their words.
OVERRAN = "The test was stopped at its time limit."
EXPECTED_FAILURE = "An expected failure. "
POLL_SECONDS = 0.05

# Bound now, as tests patch these.
dumps, write, getpid = json.dumps, os.write, os.getpid

Seen = Dict[str, List[str]]  # the names in a child's events, by kind
Work = Callable[[Set[str]], None]  # given the tests to leave out


class Planted:
    """A test may list the test files, so the planted one is there only to be read."""

    def __init__(self, files: List[str]) -> None:
        self.texts: Dict[str, bytes] = {}
        for file in files:
            named = PLANTED_FILE.match(file)
            if named:
                text = PLANTED_TEXT.format(named.group(1)).encode()
                with open(file, "rb") as found:
                    if found.read() == text:
                        self.texts[os.path.abspath(file)] = text

    def hide(self) -> None:
        for path in self.texts:
            folder, name = os.path.split(path)
            compiled = glob.glob(os.path.join(glob.escape(folder), "__pycache__", name[:-2] + "*"))
            for each in [path, *compiled]:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(each)

    def show(self) -> None:
        for path, text in self.texts.items():
            with contextlib.suppress(FileNotFoundError), open(path, "wb") as file:
                file.write(text)


class Events:
    def __init__(self) -> None:
        self.descriptor = os.open(EVENTS, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.pid = getpid()

    def emit(self, kind: str, name: str, message: str = "") -> None:
        if len(message) > 2 * MESSAGE_CHARACTERS:
            message = message[:MESSAGE_CHARACTERS] + "\n...\n" + message[-MESSAGE_CHARACTERS:]
        if getpid() == self.pid:  # a test may fork, and return twice
            write(self.descriptor, dumps([kind, name, message]).encode() + b"\n")


def main(run: Callable[[List[str], List[str], Planted], bool]) -> None:
    """For a command line of OPTION... -- FILE..."""
    divide = sys.argv.index("--")
    present = [file for file in sys.argv[divide + 1 :] if os.path.isfile(file)]
    if present:
        planted = Planted(present)
        planted.hide()
        passed = run(sys.argv[1:divide], present, planted)
        planted.show()
        sys.exit(0 if passed else 1)


def supervise(work: Work) -> Seen:
    """Gives what the first child reported."""
    done = set(os.environ.get("ASSAY_SLOW_TESTS", "").split("\n"))
    first = seen = run_child(work, done)
    for _ in range(MOST_CRASHES):
        if "crashed" in seen:
            done.update(seen["started"])
            seen = run_child(work, done)
    return first


def run_child(work: Work, done: Set[str]) -> Seen:
    events = Events()
    start = os.path.getsize(EVENTS)
    child = os.fork()
    if child == 0:
        try:
            work(done)
            sys.stdout.flush()
            sys.stderr.flush()
        except Exception:  # noqa: BLE001 - whatever it is, it would otherwise leave no word in the log
            traceback.print_exc()
        finally:
            os._exit(0)  # a thread that a test left running must not hold the run open
    ending = wait_for(child, start)
    seen = read_events(start)
    if ending and "started" in seen:
        events.emit("failed", seen["started"][-1], ending)
        seen["crashed"] = seen["started"][-1:]
    return seen


def wait_for(child: int, start: int) -> str:
    """How the running test brought it to an end, if it did."""
    limit = float(os.environ.get("ASSAY_TEST_SECONDS", 0))
    size, since = start, time.monotonic()
    while True:
        ended, status = os.waitpid(child, os.WNOHANG if limit else 0)
        if ended:
            crash = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
            return "The interpreter crashed with signal {}.".format(crash) if crash in CRASHES else ""
        if os.path.getsize(EVENTS) > size:
            size, since = os.path.getsize(EVENTS), time.monotonic()
        elif time.monotonic() - since > limit and "started" in read_events(start):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return OVERRAN
        time.sleep(POLL_SECONDS)


def read_events(start: int) -> Seen:
    seen: Seen = {}
    with open(EVENTS, "rb") as events:
        events.seek(start)
        for line in events:
            if line.endswith(b"\n"):
                kind, name, _ = json.loads(line.decode())
                seen.setdefault(kind, []).append(name)
    return seen
