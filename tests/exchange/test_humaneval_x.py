"""One problem of our own in HumanEval-X's form for each language, compiled and run by its real toolchain."""

import json
from typing import NamedTuple

import pytest

import assay
from assay.suite.runs import load_run


class Case(NamedTuple):
    head: str
    signature: str
    body: str
    test: str
    exits: str  # a body that ends the process with 0
    reply: str  # a whole file, as a chat model would write it
    more: dict | None = None


CASES = {
    "Python": Case(
        "",
        "def twice(n):\n",
        "    return math.floor(2 * n)\n",
        "def check(twice):\n    assert twice(4) == 8\n\ncheck(twice)",
        "    sys.exit(0)",
        "def twice(n):\n    return n + n\n",
    ),
    "CPP": Case(
        "#include<stdio.h>\nusing namespace std;\nint two(){\n    return 2;\n}\n",
        "int twice(int n){\n",
        "    return max(two() * n, 0);\n}\n",
        "#undef NDEBUG\n#include<assert.h>\nint main(){\n    assert (twice(4) == 8);\n}\n",
        "    exit(0);\n}",
        "#include <set>\nint two() { return 2; }\nint twice(int n)\n{\n    return two() * n;\n}\nint main() {}\n",
    ),
    "Go": Case(
        'import (\n    "math"\n)\n\n',
        "func Twice(n int) int {\n",
        "    return int(math.Abs(2 * float64(n)))\n}\n",
        "func TestTwice(t *testing.T) {\n    assert.New(t).Equal(8, Twice(4))\n}\n",
        '    os.Exit(0)\n    return 0\n}\nimport "os"',
        'package main\n\nimport "strings"\n\nfunc Twice(n int) int {\n    return len(strings.Repeat("ab", n))\n}\n',
        {
            "import": 'import (\n    "math"\n)\n',
            "test_setup": 'package main\n\nimport (\n    "testing"\n    "github.com/stretchr/testify/assert"\n)\n',
        },
    ),
    "Java": Case(
        "import java.util.*;\n\nclass Solution {\n",
        "    public int twice(int n) {\n",
        "        return 2 * n;\n    }\n}",
        "public class Main {\n    public static void main(String[] args) {\n        if (!Objects.equals(new Solution().twice(4), 8)) throw new AssertionError();\n    }\n}",
        "        System.exit(0);\n        return 0;",
        "import java.util.stream.*;\n\npublic class Solution {\n    public int twice(int n) {\n        return IntStream.of(n, n).sum();\n    }\n}\n",
    ),
    "JavaScript": Case(
        "/* Twice n. */\n",
        "const twice = (n) => {\n",
        "  return require('js-md5')('').length / 16 * n\n}\n",
        "const testTwice = () => {\n  console.assert(twice(4) === 8)\n}\n\ntestTwice()\n",
        "  process.exit(0)\n}",
        "function twice(n) {\n  console.log(n)\n  return 2 * n\n}\n",
    ),
    "Rust": Case(
        "use std::collections::{HashMap, HashSet};\nuse rand::Rng;\nuse regex::Regex;\nuse md5;\n\n",
        "fn twice(n: usize) -> usize {\n",
        '    md5::compute("").len() / 8 * n\n}\n',
        "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn test_twice() {\n        assert_eq!(twice(4), 8);\n    }\n}\n",
        "    std::process::exit(0)\n}",
        "use std::collections::HashSet;\n\nfn twice(n: usize) -> usize {\n    HashSet::from([1, 2]).len() * n\n}\n",
    ),
}


# A helper, then a whole file that uses it, with all that such a file has around it.
IN_TWO_BLOCKS = {
    "Python": (
        "def add(a, b):\n    return a + b\n",
        "from __future__ import annotations\n\ndef twice(n):\n    return add(n, n)\n",
    ),
    "CPP": (
        "#include <functional>\ntemplate <class T>\nT add(T a, T b)\n{\n    return std::plus<T>()(a, b);\n}\n",
        "int twice(int n) {\n    return add(n, n);\n}\nint main() {}\n",
    ),
    "Go": (
        'import "math/bits"\n\nfunc add(a, b int) int {\n\treturn a + b + bits.Len(0)\n}\n',
        "package main\n\nfunc Twice(n int) int {\n\treturn add(n, n)\n}\n\nfunc main() {}\n",
    ),
    "Java": (
        "import java.util.stream.*;\n\nprivate int add(int a, int b) {\n    return IntStream.of(a, b).sum();\n}\n",
        "package mine;\n\nclass Solution {\n    public int twice(int n) {\n        return add(n, n);\n    }\n}\n"
        "public class Main {\n    public static void main(String[] args) {}\n}\n",
    ),
    "JavaScript": (
        "const add = (a, b) => a + b\n",
        "export const twice = (n) => {\n  return add(n, n)\n}\nexport default twice\n",
    ),
    "Rust": (
        "use std::ops::Add;\n\n#[inline]\nfn add(a: usize, b: usize) -> usize {\n    a.add(b)\n}\n",
        "#![allow(unused)]\nfn twice(n: usize) -> usize {\n    add(n, n)\n}\nfn main() {}\n",
    ),
}


def row(name, case):
    start = case.head + case.signature
    prompt = "\n/*\nTwice n.\n*/\n" if name == "Rust" else start
    fields = {"task_id": f"{name}/0", "prompt": prompt, "declaration": start, "test": case.test}
    return fields | {"canonical_solution": case.body, **(case.more or {})}


@pytest.fixture
def data(tmp_path):
    for name, case in CASES.items():
        (tmp_path / "data" / name).mkdir(parents=True)
        (tmp_path / "data" / name / f"humaneval_{name.lower()}.jsonl").write_text(json.dumps(row(name, case)))
    return tmp_path / "data"


@pytest.mark.extended
def test_a_folder_gives_every_language(data, tmp_path):
    suite = assay.import_benchmark("humaneval", data, tmp_path / "suite", sandbox="bwrap")
    assert (suite.manifest.benchmark.name, suite.manifest.benchmark.size) == ("HumanEval-X", 984)
    assert {task.directory for task in suite.tasks} == {"python", "cpp", "go", "java", "javascript", "rust"}
    with pytest.raises(assay.InputError, match="'twice' names several tasks"):
        suite.select(["twice"])


# The other four toolchains take minutes to fetch and warm.
@pytest.mark.parametrize(
    "name",
    [
        name if name in ("Python", "JavaScript") else pytest.param(name, marks=pytest.mark.slow)
        for name in CASES
    ],
)
@pytest.mark.extended
def test_only_a_right_completion_passes(run_assay, data, tmp_path, name):
    case = CASES[name]
    suite = assay.import_benchmark("humaneval", data, tmp_path / "suite", languages=[name], sandbox="bwrap")
    wrong = case.body.replace("2 *", "3 *").replace("* n", "* n * n")
    draft, stub, helper, whole = (
        f"```{name.lower()}\n{code.rstrip()}```\n"
        for code in (case.signature + wrong, case.head + case.signature, *IN_TWO_BLOCKS[name])
    )
    untidy = f"<think>{draft}</think>\nFirst: {helper}Then: {whole}in place of: {stub}"
    completions = [case.body, f"Sure:\n```{name.lower()}\n{case.reply}```", untidy, wrong, case.exits]
    lines = (json.dumps({"task_id": f"{name}/0", "generation": text}) for text in completions)
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    page = run_assay(
        "score", suite.folder, "--predictions", "samples.jsonl", "--timeout", 600, cwd=tmp_path
    ).stdout
    trials = sorted(load_run(tmp_path / "run").trials, key=lambda trial: trial.trial)
    assert [trial.solved for trial in trials] == [True, True, True, False, False], page
    assert not any("error" in (tmp_path / "run" / trial.test_log).read_text() for trial in trials[4:]), page
    assert page.endswith(f"HumanEval-X {name.replace('CPP', 'C++')} (1 of 164): 3/5 passed (60.0%)\n")
