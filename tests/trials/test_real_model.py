"""Presets against a real model and server. The model can solve nothing, so this is no tool's score."""

from collections import Counter
from contextlib import ExitStack

import pytest

from assay.cache import open_cache
from assay.gateway.ledger import read_calls
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.records.call import CallResult
from fixtures import real_model

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*no known price")]

# A processor is slow, so each tool's prompt and reply are cut short where it has a setting for that.
# Where that setting names a file, .git/HEAD stands in: it is short, and in every tree.
CODEX = (
    "model_instructions_file=.git/HEAD",
    "skills.include_instructions=false",
    "include_permissions_instructions=false",
    "model_providers.assay.stream_idle_timeout_ms=600000",
)
TOOLS = {
    "aider": {"arguments": ["--edit-format", "whole", "--map-tokens", "0"]},
    "claude-code": {
        "arguments": ["--bare", "--system-prompt", "Fix the code.", "--tools", "Bash"],
        "variables.CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8",
        "variables.MAX_THINKING_TOKENS": "0",
    },
    "codex": {"arguments": [f"--config={each}" for each in CODEX]},
    "gemini-cli": {"variables.GEMINI_SYSTEM_MD": ".git/HEAD"},
    "mini-swe-agent": {
        "arguments": ["-c", "mini.yaml", "-c", "agent.instance_template={{task}}", "-c", "agent.step_limit=2"]
    },
    "opencode": {"arguments": ["--title", "Test", "--agent", "summary"], "max_output_tokens": 8},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("gguf", reason="`make test-real-model` installs it")
    with open_cache() as cache, real_model.serve(cache, tmp_path_factory.mktemp("llama") / "log") as served:
        yield served


def test_the_model_is_whole(server):
    reply = server.chat([{"role": "user", "content": "What is the capital of France?"}])
    assert "Paris" in reply["choices"][0]["message"]["content"]


@pytest.mark.parametrize("name", TOOLS)
def test_metered_tokens_equal_the_servers_own_count(run_tools, server, name, tmp_path):
    before = len(server.counts())
    with ExitStack() as servers:
        url = server.url
        if name == "gemini-cli":
            url = servers.enter_context(scripted_model(server.answer_as_gemini)).url
        other = servers.enter_context(scripted_model(lambda question: Say("")))
        tool = {"preset": name, "model": "smollm2", "endpoint": url, "demonstration": True}
        tables = {"baseline": {"model": "m", "endpoint": other.url}}
        trial = run_tools({name: tool | TOOLS[name]}, tables=tables)[name]
    log = tmp_path / "run" / trial.tool_log
    in_trial = read_calls(log.with_name("requests.jsonl"))
    checks = [call for path in tmp_path.glob(f"run/checks/{name}.*jsonl") for call in read_calls(path)]
    calls = [call for call in (*checks, *in_trial) if call.result != CallResult.REFUSED]
    assert {call.result for call in calls} == {CallResult.ANSWERED}, (calls, log.read_text())
    counted = server.counts()[before:]
    metered = [(call.tokens.input, call.tokens.cache_read, call.tokens.output) for call in calls]
    print(f"{name}, {calls[0].path}: (input, cached, output) metered {metered}, by the server {counted}")
    assert Counter(metered) == Counter(counted)
    assert not trial.cost_estimated
    assert trial.tokens.output == sum(call.tokens.output for call in in_trial) > 0
