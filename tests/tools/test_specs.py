from pathlib import Path

import pytest

from assay.config import ConfigFile
from assay.config.tools import ToolTables
from assay.errors import InputError
from assay.tools.prepare import with_key
from assay.tools.presets import load_preset, preset_names
from assay.tools.specs import tool_specs

AIDER = '[tools.a]\npreset = "aider"\nmodel = "gpt-4o"\n'
CLAUDE = '[tools.a]\npreset = "claude-code"\nmodel = "m"\n'


def specs_of(text, *wanted, home=Path(), timeout=None):
    tables = ConfigFile.parse(text.encode(), "assay.toml").validate(ToolTables)
    return tool_specs(wanted or ["a"], tables, home, timeout)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[tools.a]\n", "either command or preset"),
        (AIDER + 'command = "x"', "either command or preset"),
        ('[tools.a]\npreset = "aider"', "needs a model"),
        ('[tools.a]\npreset = "adier"\nmodel = "m"', "The presets are aider, claude-code"),
        ('[tools.a]\ncomand = "x"', "Did you mean `command`"),
        ('[tools.a]\ncommand = "x"\nbudget_usd = 1', "need an endpoint"),
        ('[tools.a]\ncommand = "x"\nfolder = "no-such-folder"', "is not a folder"),
        (AIDER + 'endpoint = "localhost:80"', "starts with http"),
        (AIDER + 'endpoint = "http://me:secret@localhost"', "keep credentials out"),
        (AIDER + 'api_key_env = "sk-secret"', "not its value"),
        (AIDER + "budget_usd = -1", "line 4: `tools.a.budget_usd`"),
        (CLAUDE + 'protocol = "bedrock"', "does not speak bedrock"),
        (CLAUDE + 'endpoint = "https://aiplatform.googleapis.com"', "projects/PROJECT/locations"),
        ('[tools.null]\ncommand = "x"', "built-in"),
        ('[tools."../up"]\ncommand = "x"', "no tool name"),
        ('[tools.b]\ncommand = "x"', "There is no tool 'a'"),
    ],
)
def test_bad_settings_are_named_without_echoing_a_secret(text, complaint):
    with pytest.raises(InputError, match=complaint) as raised:
        specs_of(text)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("preset", "endpoint", "protocol"),
    [
        ("claude-code", "https://bedrock-runtime.eu-west-1.amazonaws.com", "bedrock"),
        ("claude-code", "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic", "messages"),
        ("claude-code", "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu", "vertex"),
        ("copilot-cli", "https://api.anthropic.com", "messages"),
        ("aider", "https://api.anthropic.com/v1", "chat"),
    ],
)
def test_a_preset_speaks_what_its_endpoint_does(preset, endpoint, protocol):
    specs = specs_of(f'[tools.a]\npreset = "{preset}"\nmodel = "m"\nendpoint = "{endpoint}"')
    assert [spec.model.protocol for spec in specs] == [protocol, protocol]


def test_the_baseline_joins_every_run_that_has_a_model():
    baseline = '[baseline]\nmodel = "small"\nendpoint = "http://127.0.0.1/v1"\n'
    assert [(each.info.name, each.info.model) for each in specs_of(AIDER)] == [
        ("a", "gpt-4o"),
        ("naive", "gpt-4o"),
    ]
    assert specs_of(AIDER + baseline)[1].info.model == "small"
    assert len(specs_of('[tools.a]\ncommand = "x"')) == 1
    with pytest.raises(InputError, match="naive needs a model"):
        specs_of("", "naive")


def test_a_providers_key_goes_to_no_other_host_unasked(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    assert with_key(specs_of(AIDER)[0]).endpoint.key == "sk-for-openai"
    assert with_key(specs_of(AIDER + 'endpoint = "http://127.0.0.1/v1"')[0]).endpoint.key is None


def test_the_hash_follows_whatever_could_move_a_score(tmp_path):
    command = '[tools.a]\ncommand = "x"\nfolder = "."\n'
    empty = specs_of(command, home=tmp_path)
    (tmp_path / "agent.py").write_text("edited")
    variants = [
        empty,
        specs_of(command, home=tmp_path),
        specs_of(AIDER),
        specs_of(AIDER, timeout=60),
        specs_of(AIDER + "budget_usd = 1"),
        specs_of(AIDER + 'arguments = ["--architect"]'),
        specs_of(AIDER.replace("4o", "5")),
    ]
    assert len({each[0].info.content_hash for each in variants}) == len(variants)
    assert specs_of(AIDER + 'api_key_env = "OTHER"')[0].info == specs_of(AIDER)[0].info


@pytest.mark.parametrize("name", preset_names())
def test_a_presets_lock_pins_its_version_by_hash_and_holds_no_address(name):
    preset = load_preset(name)
    lock = preset.lock.read_text()
    assert (
        f"{preset.package}=={preset.version} --hash" in lock
        or f'"{preset.package}": "{preset.version}"' in lock
    )
    assert "://" not in lock
    assert lock.count('"integrity"') == lock.count('"node_modules/')


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ('headers = { Authorization = "Bearer secret" }', "name its variable in header_env"),
        ('headers = { X-Team = "a\\r\\nX-Other: secret" }', "one line of ASCII"),
        ('headers = { "X Team:" = "a" }', "name of a header"),
        ('headers = { Content-Length = "1" }', "sets Content-Length itself"),
        ('header_env = { X-Token = "sk-secret" }', "not its value"),
        ('headers = { X-A = "a" }\nheader_env = { x-a = "A" }', "given twice"),
        ('api_key_env = "A"\napi_key_command = "echo secret"', "either api_key_env or api_key_command"),
        ('endpoint = "http://127.0.0.1"\napi_key_header = "api-key"', "needs api_key_env or"),
        ('protocol = "messages"', "aider speaks chat, not messages"),
        ("max_output_tokens = 9", "aider would ignore"),
        ("max_input_tokens = 0", "greater than 0"),
    ],
)
def test_bad_endpoint_settings_are_named(addition, complaint):
    with pytest.raises(InputError, match=complaint) as raised:
        specs_of(AIDER + addition)
    assert "secret" not in str(raised.value)


def test_how_a_call_is_authorised_is_no_part_of_a_tool():
    plain = [each.info for each in specs_of(AIDER)]
    secret = 'api_key_command = "echo a"\napi_key_header = "api-key"\nheader_env = { X-Token = "A" }'
    assert [each.info for each in specs_of(AIDER + secret)] == plain
    for setting in ('headers = { anthropic-beta = "a" }', "max_input_tokens = 9"):
        assert specs_of(AIDER + setting)[0].info != plain[0]


def test_python_tools_are_the_same_only_by_an_explicit_version():
    def agent(start):
        return start

    class Agent:
        name = "agent"

        def attempt(self, workspace):
            pass

    def hash_of(tool):
        return specs_of("", tool)[0].info.content_hash

    for tool in (agent, Agent()):
        assert hash_of(tool) != hash_of(tool)
        tool.version = "1"
        first = hash_of(tool)
        assert hash_of(tool) == first
        tool.version = "2"
        assert hash_of(tool) != first


@pytest.mark.parametrize(
    ("model", "rest", "protocol"),
    [
        ("ft:ours", "", "responses"),
        ("gpt-6.2-sol", 'endpoint = "http://127.0.0.1"', "responses"),
        ("gpt-6.2-sol", 'endpoint = "http://127.0.0.1"\nprotocol = "chat"', "chat"),
        ("gpt-oss-20b", 'endpoint = "http://127.0.0.1"', "chat"),
        ("openai/gpt-6.2-sol", 'endpoint = "http://127.0.0.1"', "chat"),
    ],
)
def test_a_preset_with_two_apis_uses_responses_for_openai_alone(model, rest, protocol):
    tool = specs_of(f'[tools.a]\npreset = "opencode"\nmodel = "{model}"\n{rest}')[0]
    assert tool.model.protocol == protocol
