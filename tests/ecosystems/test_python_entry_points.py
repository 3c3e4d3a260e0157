"""The programs of a wheel, as each build tool spells them."""

import pytest

from assay.ecosystems.python.inside.editable import write_scripts

TIDY = (
    "[console_scripts]\nAbacus = abacus.cli:app.main [cli]\n# old = a:b\n\n[plugins]\nother = abacus:plugin\n"
)


@pytest.mark.parametrize(
    "text",
    [TIDY, TIDY.replace("\n", "\r\n"), "\n    " + TIDY.replace("\n", "\n    ").replace(" = ", "=")],
    ids=["tidy", "windows", "as a string in setup.py"],
)
def test_each_console_script_is_written(tmp_path, text):
    write_scripts(text, str(tmp_path))
    [script] = (tmp_path / "bin").iterdir()
    assert script.name == "Abacus"
    assert "from abacus.cli import app\n" in script.read_text()
    assert "sys.exit(app.main())" in script.read_text()
