from dataclasses import replace

import pytest

from assay.errors import InputError
from assay.suite.prompts import refuse_other_prompts
from tests.reports.runs import run_of


def told(folder, tool, prompt):
    run = replace(run_of({tool: "P"}, tests="hidden"), folder=folder / tool)
    home = run.folder / "trials" / run.manifest.tasks[0].id / tool / "1"
    home.mkdir(parents=True)
    if prompt:
        (home / "prompt.md").write_text(prompt)
    return run


def test_runs_whose_tools_were_told_different_things_are_not_compared(tmp_path):
    first, elsewhere = told(tmp_path, "a", "Fix it.\n"), told(tmp_path, "b", None)
    refuse_other_prompts([first, elsewhere, told(tmp_path, "c", "Fix it.\n\n[attempt 2]\nAgain.")])
    with pytest.raises(InputError, match="different prompts"):
        refuse_other_prompts([first, told(tmp_path, "d", "Fix it, and call it `half`.\n")])
