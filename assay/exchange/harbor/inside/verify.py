"""`verify FOLDER`: check the agent's work, and write the reward that the test report earns."""

import contextlib
import json
import os
import pkgutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from assay.ecosystems.report import Report, Status
from assay.exchange.harbor.inside import container
from assay.exchange.harbor.inside.container import INSTALLED, OUT, PRIVATE, WORK
from assay.exchange.harbor.inside.laying import lay_tests_over

LOGS = Path("/logs/verifier")
_MOST_SHOWN = 20


def verify(tests: Path) -> None:
    check = json.loads((tests / "check.json").read_bytes())
    container.end_processes()
    tree = lay_tests_over(WORK, tests, check, set(json.loads(INSTALLED.read_bytes())))
    with _work_set_aside():
        report = _report(tests, tree, check)
    passed = report.having(Status.PASSED)
    if check["planted"] and any(check["planted"] in test for test in passed):
        print("A planted test that must fail was reported as passing, so no pass counts.")
        passed = set()
    outcomes = {test: test in passed for test in (*check["fail_to_pass"], *check["pass_to_pass"])}
    unmet = [test for test, met in outcomes.items() if not met]
    print(f"{len(outcomes) - len(unmet)} of {len(outcomes)} graded tests passed.")
    print("".join(f"Did not pass: {test!a}\n" for test in unmet[:_MOST_SHOWN]), end="")
    LOGS.mkdir(parents=True, exist_ok=True)
    # The code under test may have been able to write here, and Harbor prefers reward.json.
    container.remove(*(LOGS / name for name in ("reward.json", "reward.txt", "passed.json")))
    (LOGS / "passed.json").write_text(json.dumps(outcomes, indent=2))
    (LOGS / "reward.txt").write_text("0\n" if unmet else "1\n")


def _report(tests: Path, tree: bytes, check: Mapping[str, Any]) -> Report:
    try:
        products = container.install(tests / "install", tree)
        if products is None:
            print("The project does not build.")
            return Report()
        container.run_with(tests / "test", tree, products)
    except subprocess.TimeoutExpired:
        return Report()
    written = {name: path for name, path in container.files_in(OUT).items() if not path.is_symlink()}
    report: Report = pkgutil.resolve_name(check["reader"])({n: p.read_bytes() for n, p in written.items()})
    return report


@contextlib.contextmanager
def _work_set_aside() -> Iterator[None]:
    """The harness may still want what the agent left."""
    subprocess.run(["mv", WORK, PRIVATE / "work"], check=True)
    try:
        yield
    finally:
        container.remove(WORK)
        subprocess.run(["mv", PRIVATE / "work", WORK], check=True)


if __name__ == "__main__":
    os.chdir("/")
    verify(Path(sys.argv[1]))
