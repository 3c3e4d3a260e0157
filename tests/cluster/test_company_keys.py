"""Each worker gets its own secrets, and none of them reaches a sandbox or the run's folder."""

import pytest

import assay
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model


@pytest.mark.slow
def test_workers_run_the_key_command_and_read_secret_headers(
    options, fixture_suite, configure, asking, fix, worker_key, tmp_path
):
    token = tmp_path / "token"
    token.write_text("made-up-token-1")

    def expire(question):
        token.write_text("made-up-token-2")
        model.key = "made-up-token-2"
        return Say("")

    with scripted_model(expire, key="made-up-token-1") as model:
        # The coordinator lacks the variable, so the command would fail there.
        settings = {"api_key_command": f'test -n "$ASSAY_TEST_KEY" && cat {token}'}
        settings["header_env.X-Token"] = "ASSAY_TEST_KEY"
        tool = asking(model, f"{fix}; env; cat /proc/[0-9]*/environ", calls=2, **settings)
        config = configure(tmp_path, {"ours": tool})
        run = assay.run(fixture_suite, ["ours"], tmp_path / "run", n=2, config=config, **options)
    assert [each.solved for each in run.trials if each.tool == "ours"] == [True, True]
    assert model.refusals
    assert {each.headers["x-token"] for each in model.questions} == {worker_key}
    written = b"".join(path.read_bytes() for path in run.folder.rglob("*") if path.is_file())
    assert b"ASSAY_API_KEY=assay-placeholder-key" in written
    assert b"made-up-token" not in written
    assert worker_key.encode() not in written
