"""Byte code is reused only where it cannot be told from compiling afresh."""

import importlib.util
import os
import py_compile
import subprocess
import sys
from pathlib import Path

import pytest

import assay
from assay.ecosystems.python.inside import byte_code, compile_library
from tests.projects import names, start, task_of

GATED = """import os, subprocess, sys

def test_digit():
    from abacus.digit import X
    assert X == 2

def test_compiles_quietly():
    subprocess.run([sys.executable, "-W", "error", "-c", "import abacus.noisy"], check=True)

def test_imports_all_the_same():
    import abacus.noisy

def test_is_the_first_to_compile():
    assert not any(name.startswith("spare.") for name in os.listdir("src/abacus/__pycache__"))
    import abacus.spare
"""


def python(folder, code):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, env=plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_tree(folder, seconds, **modules):
    for old in folder.glob("**/*.py*"):
        old.unlink()
    for name, text in modules.items():
        (folder / f"{name}.py").write_text(text)
        os.utime(folder / f"{name}.py", (seconds, seconds))


def test_a_run_gets_the_byte_code_of_unchanged_files_that_compile_quietly(tmp_path):
    (work := tmp_path / "work").mkdir()
    first, second = str(tmp_path / "first"), str(tmp_path / "second")
    modules = {"same": "X = 1", "fixed": "X = 1", "noisy": r"X = len('\d')", "rewritten": "X = 1"}
    write_tree(work, 1000, **modules)
    Path(first).touch()
    python(work, "import os, same, fixed, noisy, rewritten; open('rewritten.py', 'w').write('X = 2')")
    os.utime(work / "rewritten.py", (1000, 1000))
    byte_code.gather(first, str(work), second)

    write_tree(work, 2000, **modules | {"fixed": "X = 2", "rewritten": "X = 2"})
    byte_code.lay(second)
    (laid,) = (work / "__pycache__").iterdir()
    assert laid.name.startswith("same.")
    before = laid.stat().st_ino
    assert python(work, "import same, fixed, rewritten; print(same.X, fixed.X, rewritten.X)") == "1 2 2"
    assert laid.stat().st_ino == before  # Python took it as it was


def test_shipped_byte_code_is_mended_unless_its_source_was_patched(tmp_path):
    source, target = tmp_path / "module.py", tmp_path / "out/module.pyc"
    write_tree(tmp_path, 1000, module="X = 1")
    mode = py_compile.PycInvalidationMode.TIMESTAMP
    shipped = Path(py_compile.compile(str(source), invalidation_mode=mode))
    assert str(shipped) == importlib.util.cache_from_source(str(source))
    assert compile_library.is_mended(str(source), str(target))
    assert not target.exists()

    os.utime(source, (1001, 1001))
    assert compile_library.is_mended(str(source), str(target))
    assert target.read_bytes() == Path(py_compile.compile(str(source), invalidation_mode=mode)).read_bytes()

    source.write_text("X = 2")
    assert not compile_library.is_mended(str(source), str(target))


@pytest.mark.extended
def test_a_gate_hands_byte_code_on_and_still_finds_each_target(tmp_path):
    before = {"digit": "X = 1", "noisy": r"X = '\d'", "spare": ""}
    history = start(tmp_path / "repo", {f"src/abacus/{name}.py": text for name, text in before.items()})
    fix = {"src/abacus/digit.py": "X = 2", "src/abacus/noisy.py": r"X = r'\d'"}
    history.commit("Mend", {**fix, "tests/test_gated.py": GATED})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    task = task_of(tmp_path / "suite", "Mend")
    assert names(task["fail_to_pass"]) == ["test_compiles_quietly", "test_digit"]
    assert names(task["excluded"]) == ["test_is_the_first_to_compile"]
