"""Tasks that a release stored still build, validate and score, in every language."""

import shutil
from pathlib import Path

import pytest

import assay
from assay.ecosystems import ECOSYSTEMS

LANGUAGES = Path(__file__).parents[2] / "fixtures" / "stored" / "1" / "languages"


@pytest.mark.parametrize(
    "language",
    [
        pytest.param(name, marks=() if name in ("go", "python") else pytest.mark.slow)
        for name in sorted(ECOSYSTEMS.keys() - {"custom"})
    ],
)
def test_a_stored_task_validates_and_is_scored(language, run_assay, tmp_path):
    suite = shutil.copytree(LANGUAGES / language, tmp_path / "suite")
    run_assay("validate", suite, "--sandbox", "bwrap")
    run = assay.run(suite, ["ground-truth"], tmp_path / "run", sandbox="bwrap")
    assert {trial.tool: trial.solved for trial in run.trials} == {"ground-truth": True, "null": False}
