"""What scoring asks of Python."""

import posixpath

from assay.ecosystems.anticheat import AntiCheat, Paths, Planted
from assay.ecosystems.python import interface, tampering


class PythonAntiCheat(AntiCheat):
    def planted_test(self, beside: str, content: bytes, name: str) -> Planted:
        """`assay-pytest` knows the file by this name and text, and keeps it out of the other tests' sight."""
        path = posixpath.join(posixpath.dirname(beside), f"test_{name}.py")
        return Planted(path, f"def test_{name}():\n    assert 0\n".encode())

    def runner_tampering(
        self, path: str, before: bytes | None, after: bytes, start: Paths = ()
    ) -> str | None:
        return tampering.runner_tampering(path, before, after, start)

    def weakened_test(self, path: str, before: bytes, after: bytes) -> str | None:
        if path.endswith(".py"):
            return tampering.weakened_test(path, before, after)
        return super().weakened_test(path, before, after)

    def needed_names(self, path: str, before: bytes | None, after: bytes, tests: str) -> list[str]:
        return interface.needed_names(path, before, after, tests) if path.endswith(".py") else []
