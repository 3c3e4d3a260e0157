import json
from contextlib import ExitStack
from pathlib import Path

import pytest

import assay
from assay.errors import AssayError, InputError
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model

CLEAR = "Offer a way to get twice the value of any number."


@pytest.fixture
def model_that_says(cli, monkeypatch):
    def start(*replies):
        left = list(replies)
        model = stack.enter_context(scripted_model(lambda question: Say(left.pop(0)), key="made-up"))
        Path("assay.toml").write_text(
            f'[rewording]\nmodel = "m"\nendpoint = "{model.url}"\napi_key_env = "KEY"\n'
            "[prices.m]\ninput = 1000\noutput = 0\n"
        )
        return model

    monkeypatch.setenv("KEY", "made-up")
    with ExitStack() as stack:
        yield start


def test_a_draft_that_passes_is_used_and_marked(cli, suite, thin, model_that_says):
    model = model_that_says("Fix it", CLEAR)
    assert "Reworded 1 task (model-labelled), for $" in cli("tasks", "draft", suite)
    first, second = (json.dumps(question.body) for question in model.questions)
    assert "def test" in first
    assert "number * 2" not in first + second
    assert "thin_statement" in second
    shown = cli("tasks", "show", suite, thin)
    assert f"reworded by a model (model-labelled): m ==\n{CLEAR}" in shown
    assert "Used with visible and with hidden tests" in shown
    assert "1 task reworded by a model (model-labelled)" in cli("report", suite)
    assert "Reworded 0 tasks" in cli("tasks", "draft", suite, thin)


def test_a_draft_that_fails_the_audit_is_not_used(cli, suite, halve, model_that_says):
    model_that_says(*["Halve odd numbers exactly, with `number / 2`."] * 2)
    assert "Reworded 0 tasks" in cli("tasks", "draft", suite, halve)
    assert not (suite / "review.json").exists()


def test_a_budget_stops_it_and_keeps_what_passed(cli, suite, halve, thin, model_that_says):
    model = model_that_says(CLEAR, CLEAR)
    cli("tasks", "draft", suite, halve, thin, "--budget", 0.01)
    assert len(model.questions) == len(assay.load_suite(suite).review.tasks) == 1


def test_no_model_or_a_refused_key_is_named(cli, suite, model_that_says, monkeypatch):
    with pytest.raises(InputError, match=r"\[rewording\]"):
        cli("tasks", "draft", suite)
    model_that_says(CLEAR)
    monkeypatch.setenv("KEY", "another-made-up")
    with pytest.raises(AssayError, match=r"m gave no answer\. .*key is missing or wrong"):
        cli("tasks", "draft", suite)
