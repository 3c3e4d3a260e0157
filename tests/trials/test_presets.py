"""Real tools, really installed, against the strict scripted server. This is plumbing, and no tool's score."""

import itertools
import json

import pytest
from atif import Trajectory

import assay
from assay.errors import AssayError, InputError
from assay.gateway.ledger import read_calls
from assay.gateway.scripted.script import CallFunction, Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.records.run import Tokens
from assay.tools.presets import load_preset, preset_names
from assay.tools.presets.scripted_edit import writing
from fixtures import abacus
from fixtures.history import History

pytestmark = [pytest.mark.extended, pytest.mark.filterwarnings("ignore:.*no known price")]

GPT = "gpt-6.2-sol"
MODELS = {"claude-code": "claude-sonnet-5-5", "gemini-cli": "gemini-3.8-flash", "codex": "gpt-6.1-sol"}
PROTOCOLS = {"aider": "chat", "claude-code": "messages", "gemini-cli": "gemini"}
IN_CI = ("claude-code", "bwrap")
CASES = [
    pytest.param(*case, marks=() if case == IN_CI else pytest.mark.slow)
    for case in itertools.product(preset_names(), ("bwrap", "docker"))
]
PATH, FIXED = "src/abacus/half.py", "def half(number):\n    return number / 2\n"
BLOCK = f"{PATH}\n```\n<<<<<<< SEARCH\n    return number // 2\n=======\n    return number / 2\n>>>>>>> REPLACE\n```"


def total(bills):
    return {kind: sum(getattr(bill, kind) for bill in bills) for kind in Tokens.model_fields}


def fixing(name):
    return (lambda question: Say(BLOCK)) if name == "aider" else writing(load_preset(name), PATH, FIXED)


@pytest.fixture
def solve(run_tools, tmp_path, monkeypatch):
    """Gives the solved trial, and the server, which has refused nothing."""
    monkeypatch.setenv("OUR_KEY", "made-up-key")

    def run(name, script=None, sandbox="bwrap", base="", **settings):
        with (
            scripted_model(script or fixing(name), key="made-up-key") as model,
            scripted_model(lambda question: Say("")) as other,
        ):
            tool = {"preset": name, "model": MODELS.get(name, GPT), "endpoint": model.url + base}
            tool |= {"api_key_env": "OUR_KEY", "demonstration": True, **settings}
            baseline = {"model": "m", "endpoint": other.url}
            trial = run_tools({name: tool}, tables={"baseline": baseline}, sandbox=sandbox)[name]
        assert model.refusals == []
        assert trial.solved, trial.detail + (tmp_path / "run" / trial.tool_log).read_text()
        steps = Trajectory.model_validate_json((tmp_path / "run" / trial.transcript).read_text()).steps
        assert any("half(3) rounded down" in step.message for step in steps if step.source == "user")
        assert sum(step.metrics.completion_tokens for step in steps if step.metrics) == trial.tokens.output
        if name != "aider":  # which has no functions
            editing = next(step for step in steps if step.tool_calls)
            assert editing.observation.results[0].source_call_id == editing.tool_calls[0].tool_call_id
        return trial, model

    return run


@pytest.mark.parametrize(("name", "sandbox_kind"), CASES, indirect=["sandbox_kind"])
def test_a_real_tool_solves_a_task_and_is_metered_exactly(solve, name, sandbox_kind, tmp_path):
    (tmp_path / "team.md").write_text("Team rule.\n")
    files = {f'files."{path}"': "team.md" for path in load_preset(name).instruction_files[:1]}
    trial, model = solve(name, sandbox=sandbox_kind, **files)
    assert ("Team rule." in str([question.body for question in model.questions])) == bool(files)
    assert "half(3) rounded down" in str([question.body for question in model.questions])
    assert {question.protocol for question in model.questions} == {PROTOCOLS.get(name, "responses")}
    assert all(each.body["store"] is False for each in model.questions if each.protocol == "responses")
    start_check = [call.tokens for call in read_calls(tmp_path / "run" / "checks" / f"{name}.requests.jsonl")]
    assert total([trial.tokens, *start_check]) == total(model.billed)
    assert (trial.models, trial.cost_estimated) == ((MODELS.get(name, GPT),), False)
    assert (trial.footprint.size.files, trial.footprint.other_files_touched) == (1, 0)
    if name == "aider":  # the model is newer than it
        assert trial.edit_format == "diff"
        assert "def half(number)" in str(model.questions[0].body), "it has a map"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "protocol", "model_name", "base"),
    [
        ("claude-code", "bedrock", "us.anthropic.claude-sonnet-5-5", ""),
        ("claude-code", "vertex", "claude-sonnet-5-5", "/v1/projects/ours/locations/us-east5"),
        ("copilot-cli", "messages", "claude-sonnet-5-5", ""),
    ],
)
def test_a_preset_speaks_its_other_protocols(solve, name, protocol, model_name, base, tmp_path):
    trial, model = solve(name, base=base, model=model_name, protocol=protocol, budget_usd=5)
    assert {question.protocol for question in model.questions} == {protocol}
    start_check = [call.tokens for call in read_calls(tmp_path / "run" / "checks" / f"{name}.requests.jsonl")]
    assert total([trial.tokens, *start_check]) == total(model.billed)
    assert trial.cost_usd > 0
    assert not trial.cost_estimated


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "version", "lock", "pin"),
    [
        ("codex", "0.172.0", "package-lock.json", '"version": "0.172.0"'),
        ("mini-swe-agent", "2.4.5", "requirements.txt", "mini-swe-agent==2.4.5 --hash"),
    ],
)
def test_another_release_is_locked_into_the_run(solve, name, version, lock, pin, tmp_path):
    trial, model = solve(name, version=version)
    locked = (tmp_path / "run" / "presets" / f"{name}-{version}" / lock).read_text()
    assert pin in locked
    assert "://" not in locked
    told = (tmp_path / "run" / trial.tool_log).read_text() + str(model.questions[-1].headers)
    assert version in told, "it is the release that ran"


@pytest.mark.slow
def test_a_release_that_does_not_exist_is_named(run_tools):
    with scripted_model(lambda question: None) as model, pytest.raises(InputError, match=r"codex 0\.0\.999"):
        run_tools({"ours": {"preset": "codex", "version": "0.0.999", "model": "m", "endpoint": model.url}})


@pytest.mark.slow
def test_a_real_tool_sends_the_files_that_it_is_given_and_not_those_removed(run_assay, configure, tmp_path):
    history = History(tmp_path / "repository")
    start = {
        "pyproject.toml": abacus.manifest(),
        "src/abacus/__init__.py": "",
        "CLAUDE.md": "Repository rule.\n",
    }
    history.commit("Start", start | {PATH: FIXED.replace("/", "//")})
    history.commit(
        "Halve exactly", abacus.feature("half", FIXED, "def test_half():\n    assert half(3) == 1.5")
    )
    history.check_out()
    run_assay("mine", tmp_path / "repository", "--out", tmp_path / "suite", "--sandbox", "bwrap")
    (tmp_path / "skills" / "halving").mkdir(parents=True)
    (tmp_path / "skills" / "halving" / "SKILL.md").write_text(
        "---\nname: halving\ndescription: Team skill.\n---\n"
    )
    (tmp_path / "team.md").write_text("Team rule.\n")
    files = {"AGENTS.md": "team.md", "~/.claude/skills": "skills", "CLAUDE.md": False}
    with scripted_model(fixing("claude-code")) as plain, scripted_model(fixing("claude-code")) as guided:
        tool = {"preset": "claude-code", "model": MODELS["claude-code"], "demonstration": True}
        given = {f'files."{key}"': value for key, value in files.items()}
        tools = {"plain": tool | {"endpoint": plain.url}, "guided": tool | {"endpoint": guided.url} | given}
        config = configure(tmp_path, tools)
        run = assay.run(
            tmp_path / "suite", list(tools), tmp_path / "run", n=1, config=config, sandbox="bwrap"
        )
    for server, expected in ((plain, [True, False, False]), (guided, [False, True, True])):
        wire = str([question.body for question in server.questions if question.functions])
        assert [words in wire for words in ("Repository rule.", "Team rule.", "Team skill.")] == expected
    ours = [trial for trial in run.trials if trial.tool in tools]
    assert [trial.solved for trial in ours] == [True, True]
    assert len({(run.folder / trial.diff).read_text() for trial in ours}) == 1


@pytest.mark.slow
def test_copilot_speaks_chat_and_reads_every_file_that_it_is_said_to(solve, tmp_path):
    files = {}
    for number, path in enumerate(load_preset("copilot-cli").instruction_files):
        (tmp_path / f"{number}.md").write_text(f'---\napplyTo: "**"\n---\nRule number {number}.\n')
        target = path if path.endswith(".md") else f"{path}/all.instructions.md"
        files[f'files."{target}"'] = f"{number}.md"
    _, model = solve("copilot-cli", model="m", max_output_tokens=777, **files)
    body = model.questions[-1].body
    assert {question.protocol for question in model.questions} == {"chat"}
    assert [number for number in range(len(files)) if f"Rule number {number}." not in str(body)] == []
    assert not [name for name in model.questions[-1].functions if name.startswith("web_")]
    assert 777 in body.values()


@pytest.mark.slow
def test_mini_swe_agent_speaks_chat_to_other_models(solve):
    _, model = solve("mini-swe-agent", model="gpt-4o")
    assert {question.protocol for question in model.questions} == {"chat"}


@pytest.mark.slow
def test_opencode_can_search_and_compacts_within_its_limits(solve, fix):
    steps = [
        CallFunction("bash", {"command": fix, "description": "Fix it"}),
        CallFunction("grep", {"pattern": "def half"}),
        CallFunction("glob", {"pattern": "**/half.py"}),
        CallFunction("bash", {"command": "true", "description": "Wait"}),
    ]
    event = {"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]}
    event["usage"] = {"prompt_tokens": 1, "completion_tokens": 1}
    short = Raw(200, (f"data: {json.dumps(event)}\n\n".encode(),), {"content-type": "text/event-stream"})

    def script(question):
        in_trial = question.functions and "half(3)" in str(question.body)
        return steps.pop(0) if in_trial and steps else short

    # The steps are billed 1,350, 1,353, 1,356 and 1,359 tokens, so the last leaves no room for a reply.
    limits = {"max_input_tokens": 1358 + 100, "max_output_tokens": 100}
    _, model = solve("opencode", script, model="ours", **limits)
    bodies = [question.body for question in model.questions]
    results = {each["content"] for body in bodies for each in body["messages"] if each["role"] == "tool"}
    assert sum(f"/work/{PATH}" in result for result in results) == 2
    assert {body["max_tokens"] for body in bodies} == {100}
    last_step = max(at for at, body in enumerate(bodies) if '"**/half.py' in str(body) and "tools" in body)
    assert any("summar" in str(body["messages"][0]) and "tools" not in body for body in bodies[last_step:])


@pytest.mark.slow
def test_codex_leaves_compaction_to_openai(solve):
    arguments = ["-c", "model_auto_compact_token_limit=500"]
    _, model = solve("codex", arguments=arguments, **{"variables.ASSAY_PROVIDER": "OpenAI"})
    assert "compaction_trigger" in [question.body["input"][-1]["type"] for question in model.questions]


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
