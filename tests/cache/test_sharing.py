import os

from assay.cache import share_files


def test_only_files_that_behave_the_same_are_stored_once(tmp_path):
    for number, folder in enumerate((tmp_path / "a", tmp_path / "b")):
        folder.mkdir()
        for name in ("same.so", "mode.sh", "timed.py"):
            (folder / name).write_text(name)
            os.utime(folder / name, (number, number))
        (folder / "mode.sh").chmod(0o644 + 0o111 * number)
        (folder / "content").write_text(str(number))
        (folder / "link").symlink_to(tmp_path / "nowhere")
        share_files(folder, tmp_path / "pool")

    first, second = tmp_path / "a", tmp_path / "b"
    assert sorted(os.listdir(second)) == ["content", "link", "mode.sh", "same.so", "timed.py"]
    shared = [
        name for name in os.listdir(second) if (first / name).lstat().st_ino == (second / name).lstat().st_ino
    ]
    assert shared == ["same.so"]
    assert (second / "same.so").read_text() == "same.so"
    assert (second / "timed.py").stat().st_mtime == 1
