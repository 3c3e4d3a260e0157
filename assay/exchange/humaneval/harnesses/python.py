"""Python: the solution and the test share one namespace, as in the official evaluator."""

from assay.exchange.humaneval.entries import Entry
from assay.exchange.humaneval.harnesses.base import PASSED, Harness

_VERSION = "3.11"
# The toolchain is read-only, so the byte code of what solutions commonly import is made once, elsewhere.
_VARIABLES = "PYTHONPYCACHEPREFIX=$ASSAY_PREFIX/byte-code PYTHONHASHSEED=0 OPENBLAS_NUM_THREADS=1"
_NO_DIGIT_LIMIT = "-X int_max_str_digits=0"  # the problems are older than that limit
_SUPPLIED = """\
import collections, copy, datetime, functools, hashlib, heapq, itertools, math, re, statistics, string, sys
import numpy
import numpy as np
from typing import *
from collections import *
"""
_RUNNER = f"""\
import posix, sys

sys.path.append(f"{{{{sys.prefix}}}}/lib/python{_VERSION}/site-packages")  # quicker than importing site
names = {{{{}}}}  # with no __name__, as in the official evaluator, so that a main block does not run
try:
    for file in {{files!r}}:
        with open(file, "rb") as source:
            exec(compile(source.read(), file, "exec"), names)
except SystemExit:
    sys.exit("The program exited before its tests ended.")
with open("{PASSED}", "w") as proof:
    proof.write("passed")
sys.__stdout__.flush()
posix._exit(0)  # whatever threads are left
"""


def _tests(entry: Entry) -> dict[str, str]:
    seed = '__import__("random").seed(0)\n' if "random" in entry.test else ""
    call = "" if entry.multilingual else f"check({entry.function})\n"
    supplied = {"supplied.py": _SUPPLIED} if entry.multilingual else {}
    runner = _RUNNER.format(files=(*supplied, "solution.py", "tests.py"))
    return {**supplied, "tests.py": f"{seed}{entry.test}\n{call}", "run_tests.py": runner}


HARNESS = Harness(
    title="Python",
    file="solution.py",
    specs=(f"python {_VERSION}.*", "numpy 1.26.*"),
    setup=f"{_VARIABLES} python -c '{_SUPPLIED}import decimal, fractions, random'",
    run=f"{_VARIABLES} python3 -BS {_NO_DIGIT_LIMIT} run_tests.py",
    tests=_tests,
)
