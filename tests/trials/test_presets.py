"""Real tools, really installed, against a scripted model. This shows plumbing, and is no tool's score."""

import itertools

import pytest

from assay.errors import AssayError
from assay.gateway.scripted.server import scripted_model
from assay.tools.presets import load_preset, preset_names
from assay.tools.presets.rehearsal import writing

MODELS = {"claude-code": "claude-sonnet-4-5", "gemini-cli": "gemini-2.5-pro", "codex": "gpt-6.1-sol"}
QUICK_CASES = [("claude-code", "bwrap"), ("mini-swe-agent", "bwrap")]  # one of each installer
CASES = [
    pytest.param(*case, marks=() if case in QUICK_CASES else pytest.mark.slow)
    for case in itertools.product(preset_names(), ("bwrap", "docker"))
]
FIXED = "def half(number):\n    return number / 2\n"


@pytest.mark.filterwarnings("ignore:.*no known price")
@pytest.mark.parametrize(("name", "sandbox_kind"), CASES, indirect=["sandbox_kind"])
def test_a_real_tool_solves_a_task_and_is_metered_exactly(run_tools, name, sandbox_kind, tmp_path):
    preset = load_preset(name)
    script = writing(preset, "src/abacus/half.py", FIXED)
    with scripted_model(script) as model, scripted_model(script) as other:
        tool = {
            "preset": name,
            "model": MODELS.get(name, "gpt-4o"),
            "endpoint": model.url,
            "arguments": preset.preflight.arguments,
            "demonstration": True,
        }
        baseline = {"model": "m", "endpoint": other.url}
        trial = run_tools({name: tool}, tables={"baseline": baseline}, sandbox=sandbox_kind)[name]
    assert trial.solved, trial.detail + (tmp_path / "run" / trial.tool_log).read_text()
    assert "half(3) rounded down" in str([question.body for question in model.questions])
    assert {question.protocol for question in model.questions} == {preset.protocols[0]}
    assert dict(trial.tokens) == {
        kind: sum(dict(bill)[kind] for bill in model.billed) for kind, _ in trial.tokens
    }
    assert (trial.models, trial.cost_estimated) == ((tool["model"],), False)
    assert (trial.footprint.size.files, trial.footprint.other_files_touched) == (1, 0)


def test_the_preflight_stops_a_tool_that_cannot_edit_before_any_spend(run_tools):
    with scripted_model(lambda question: None) as model:
        tool = {
            "preset": "claude-code",
            "model": "m",
            "endpoint": model.url,
            "arguments": ["--tools", "Read"],
        }
        with pytest.raises(AssayError, match="claude did not edit a file"):
            run_tools({"claude": tool})
    assert model.questions == []
