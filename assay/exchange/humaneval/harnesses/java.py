"""Java: the test is a class `Main`, which throws if it fails."""

import re

from assay.exchange.humaneval.entries import Entry
from assay.exchange.humaneval.harnesses.base import PASSED, Harness

_MAIN = f"""\
class RunTests {{
    public static void main(String[] arguments) throws Throwable {{
        Main.main(arguments);
        java.nio.file.Files.writeString(java.nio.file.Path.of("{PASSED}"), "passed");
        System.exit(0);
    }}
}}
"""
_QUICK_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def _tests(entry: Entry) -> dict[str, str]:
    imports = "".join(re.findall(r"^import\s.*\n", entry.start, re.M))
    return {"Main.java": f"{imports}\n{entry.test}\n", "RunTests.java": _MAIN}


HARNESS = Harness(
    title="Java",
    file="Solution.java",
    specs=("openjdk 17.*",),
    setup="",
    run=f"javac -J{' -J'.join(_QUICK_JVM)} -encoding UTF-8 -proc:none -nowarn -d /tmp/classes *.java &&\n"
    f"  java {' '.join(_QUICK_JVM)} -cp /tmp/classes RunTests",
    tests=_tests,
)
