"""What each language supplies: the toolchain, what is built once, and the files that run a test.

The test program writes to PASSED as its last act, and only that is a pass: an early exit with 0 is not.
"""

from collections.abc import Callable
from dataclasses import dataclass

from assay.ecosystems.base import Failure, Provisioner
from assay.errors import AssayError
from assay.exchange.humaneval.entries import Entry
from assay.records.lock import Lock
from assay.toolchains import host_platform

TEST_ID = "check"
PASSED = "/tmp/tests-passed"
_CHECK = f"""\
true >{PASSED}
{{run}}
[ -s {PASSED} ] && outcome=passed || outcome=failed
echo "The tests $outcome."
printf '["%s", "{TEST_ID}", ""]\\n' $outcome >"${{{{ASSAY_REPORT_DIR:-/tmp}}}}/events.jsonl"
"""


@dataclass(frozen=True)
class Harness:
    title: str
    file: str  # the one that a tool completes
    specs: tuple[str, ...]
    setup: str
    run: str
    tests: Callable[[Entry], dict[str, str]]

    def files(self, entry: Entry) -> dict[str, str]:
        return {**self.tests(entry), "check.sh": _CHECK.format(run=self.run.strip())}

    def lock(self, provisioner: Provisioner) -> Lock:
        toolchain = provisioner.toolchain(self.specs)
        if isinstance(toolchain, Failure):
            raise AssayError(f"There is {toolchain.detail}.", toolchain.log)
        setup = (self.setup,) if self.setup else ()
        return Lock(ecosystem="custom", platform=host_platform(), toolchain=toolchain, setup=setup)
