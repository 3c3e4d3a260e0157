"""A tool's files and lock reach the workers, and its transcript comes back."""

import pytest
from atif import Trajectory

import assay
from assay.gateway.scripted.script import run_commands
from assay.gateway.scripted.server import scripted_model


@pytest.mark.slow
def test_a_worker_gives_another_release_its_files(options, fixture_suite, configure, fix, tmp_path):
    (tmp_path / "team.md").write_text("Team rule.\n")
    with scripted_model(run_commands(fix)) as model:
        tool = {"preset": "codex", "version": "0.172.0", "model": "gpt-6.1-sol", "endpoint": model.url}
        config = configure(tmp_path, {"ours": tool | {'files."AGENTS.md"': "team.md"}})
        run = assay.run(fixture_suite, ["ours"], tmp_path / "run", n=1, config=config, **options)
    (trial,) = (each for each in run.trials if each.tool == "ours")
    steps = Trajectory.model_validate_json((run.folder / trial.transcript).read_text()).steps
    assert trial.solved
    assert any("Team rule." in step.message for step in steps)
    assert any("0.172.0" in question.headers.get("user-agent", "") for question in model.questions)
