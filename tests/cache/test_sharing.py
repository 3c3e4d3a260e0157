import io
import os

from assay.cache import write_shared


def test_only_files_that_behave_the_same_are_stored_once(tmp_path):
    (tmp_path / "pool").mkdir()
    for number, folder in enumerate((tmp_path / "a", tmp_path / "b")):
        folder.mkdir()
        for name in ("same.so", "mode.sh", "timed.py", "content"):
            content = io.BytesIO((str(number) if name == "content" else name).encode())
            mode = 0o755 if number and name == "mode.sh" else 0o644
            write_shared(tmp_path / "pool", folder / name, content, mode, number)

    first, second = tmp_path / "a", tmp_path / "b"
    assert sorted(os.listdir(second)) == ["content", "mode.sh", "same.so", "timed.py"]
    shared = [
        name for name in os.listdir(second) if (first / name).lstat().st_ino == (second / name).lstat().st_ino
    ]
    assert shared == ["same.so"]
    assert (second / "same.so").read_text() == "same.so"
    assert (second / "timed.py").stat().st_mtime == 1
