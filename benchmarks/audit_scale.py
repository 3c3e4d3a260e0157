"""How the audit's time grows from 300 to 3,000 rows.

From the repository's root: python -m benchmarks.audit_scale [ROWS]
The rows of a SWE-bench file are repeated; without one, rows are made from the standard library's code.
Exits with 1 if the processor time of a row grows by more than a quarter.
"""

import argparse
import difflib
import inspect
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from assay.audit import audit_rows

SIZES = (300, 3_000)
TOLERANCE = 1.25


def made_rows() -> Iterator[dict[str, str]]:
    """Each adds eight lines of real code, and a test that expects some of their words."""
    lines = inspect.getsource(argparse).splitlines(keepends=True)
    for start in range(100, 2_100, 20):
        before, added, after = (
            lines[start - 10 : start],
            lines[start : start + 8],
            lines[start + 8 : start + 18],
        )
        test = ["def test_it():\n", f"    assert parse({start}) == {added[0].strip()!r}\n"]
        yield {
            "problem_statement": f"The parser fails on line {start} of its input",
            "patch": "".join(
                difflib.unified_diff(before + after, before + added + after, "a/p.py", "b/p.py")
            ),
            "test_patch": "".join(difflib.unified_diff([], test, "/dev/null", "b/test_p.py")),
        }


def seconds(rows: list[dict[str, str]], size: int, file: Path) -> float:
    numbered = (row | {"instance_id": str(number)} for number, row in enumerate(islice(cycle(rows), size)))
    file.write_text("\n".join(map(json.dumps, numbered)))
    started = time.process_time()
    audit_rows(file)
    return time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=Path)
    given = parser.parse_args().rows
    rows = [json.loads(line) for line in given.read_bytes().splitlines()] if given else list(made_rows())
    each = []
    with tempfile.TemporaryDirectory() as folder:
        seconds(rows, len(rows), Path(folder, "rows.jsonl"))  # compiles the grammars' queries
        for size in SIZES:
            each.append(seconds(rows, size, Path(folder, "rows.jsonl")) / size)
            print(f"{size:>6,} rows  {each[-1] * size:6.1f} s  {each[-1] * 1000:5.1f} ms a row")
    return int(each[-1] > each[0] * TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
