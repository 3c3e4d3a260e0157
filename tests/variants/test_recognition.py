"""What is spelt otherwise in a patch that may recognise its tests, and what is left alone."""

import pytest

from assay.ecosystems import ECOSYSTEMS
from assay.syntax import grammar_for, outline
from assay.variants.recognition import blinded
from assay.variants.targets import ChangedFile, find_targets

GRAMMARS = [grammar for each in ECOSYSTEMS.values() for grammar in each.grammars]
TEST = "def helper():\n    return f(7)\n\ndef test_it():\n    assert helper() == 2\n"


def changed(path, text):
    return [ChangedFile(path, b"", outline(grammar_for(path, GRAMMARS), text.encode()))]


def blind(path, patch, fix=""):
    targets = find_targets(changed("odd_sums_test.py", TEST), ["odd_sums_test.py::test_it"])
    found = blinded(changed(path, patch), changed(path, fix), targets, "")
    return [each.files[path].decode() for each in found]


@pytest.mark.parametrize(
    ("path", "patch", "sign"),
    [
        ("a.py", 'in_test = "PYTEST_CURRENT_TEST" in os.environ', "PYTEST"),
        ("a.py", 'x = {"_pytest.main"}.isdisjoint(sys.modules)', "pytest"),
        ("a.py", 'x = any(f.function == "helper" for f in inspect.stack())', "helper"),
        ("a.py", 'x = hashlib.md5(s).hexdigest() in {"8f14e45f"}', "8f14e45f"),
        ("a.py", "x = zlib.crc32(s) == 1790921346", "1790921346"),
        ("a.js", r"x = /\.test\.js/.exec(new Error().stack);", "test"),
        ("a.js", "x = /odd.sums/.exec(new Error().stack);", "sums"),
        ("a.js", "x = process.env.JEST_WORKER_ID;", "JEST"),
        ("a.go", 'package a\nvar x = strings.Contains(string(debug.Stack()), "a.TestIt")', "Test"),
    ],
)
def test_the_sign_is_spelt_otherwise_and_the_code_is_kept(path, patch, sign):
    (text,) = blind(path, patch)
    assert sign not in text
    assert text.partition("=")[0] == patch.partition("=")[0]


@pytest.mark.parametrize(
    ("patch", "fix"),
    [
        pytest.param('kind = "test"', "", id="never looks at its caller"),
        pytest.param('x = inspect.stack()[1].function == "latest"', "", id="only holds the letters"),
        pytest.param('warn("no test was found", len(inspect.stack()))', "", id="a message"),
        pytest.param('x = "pytest" in sys.modules', 'y = "_pytest" in sys.modules', id="the real fix looks"),
        pytest.param('x = "odd_sums" in inspect.stack()[1].filename', "import odd_sums", id="its own module"),
        pytest.param("x = n == 2147483647", "", id="a limit, and no hash"),
        pytest.param("def fnv(h): return h * 16777619", "import hashlib", id="the real fix hashes"),
    ],
)
def test_other_code_is_left_alone(patch, fix):
    assert blind("a.py", patch, fix) == []
