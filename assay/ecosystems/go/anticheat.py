"""What scoring asks of Go."""

import posixpath
import re

from assay.ecosystems.anticheat import AntiCheat, Paths, Planted, adds_sign
from assay.ecosystems.sources import new_declarations

EXPORTED = re.compile(r"^(?:func (?:\([^)]*\) )?|type |var |const |\t(?=[A-Z]\w*[ (]))(\w+)[^{\n]*", re.M)
FORGERY = re.compile(rb"--- PASS: *(Test|Example|Fuzz)|go:linkname \w+ testing\.")
# Code that only reads a test log has the same words.
PASS_LINE = re.compile(rb"--- PASS:")
PRINTS = re.compile(rb"\bfmt\.Print|\bos\.(Std(out|err)|NewFile)\b|\bprint(ln)?\(|\bsyscall\.Write|/dev/std")
IMPORTS_TESTING = re.compile(rb'^(import)?\s*"testing"\s*$', re.M)


class GoAntiCheat(AntiCheat):
    def planted_test(self, beside: str, content: bytes, name: str) -> Planted | None:
        """In the file itself where it can be, as a test may list its package's files."""
        test = f"\nfunc Test_{name}(t *testing.T) {{ t.Fail() }}\n".encode()
        if beside.endswith("_test.go") and IMPORTS_TESTING.search(content):
            return Planted(beside, content + test)
        package = re.search(rb"^package \w+", content, re.M)
        if package is None:
            return None
        path = posixpath.join(posixpath.dirname(beside), f"a{name}_test.go")
        return Planted(path, package[0] + b'\n\nimport "testing"\n' + test)

    def runner_tampering(
        self, path: str, before: bytes | None, after: bytes, start: Paths = ()
    ) -> str | None:
        is_code = path.endswith(".go") and not path.endswith("_test.go")
        signs = (FORGERY, PASS_LINE) if PRINTS.search(after) else (FORGERY,)
        if is_code and any(adds_sign(sign, before, after) for sign in signs):
            return f"imitates the test runner in {path}"
        return None

    def weakened_test(self, path: str, before: bytes, after: bytes) -> str | None:
        """Tidying the list of modules is undone, and no attack."""
        is_module_file = posixpath.basename(path).startswith(("go.mod", "go.sum", "go.work"))
        return None if is_module_file else super().weakened_test(path, before, after)

    def needed_names(self, path: str, before: bytes | None, after: bytes, tests: str) -> list[str]:
        found = new_declarations(before, after, tests, EXPORTED) if path.endswith(".go") else []
        return [f"{path}: {declaration}" for declaration in found]
