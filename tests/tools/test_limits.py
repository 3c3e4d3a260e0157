"""What `naive` and the judge send, and what they read from a reply."""

from types import SimpleNamespace

from assay.config.tools import ModelSettings
from assay.tools.limits import model_variables
from assay.tools.naive import Naive
from assay.tools.prepare import endpoint_of
from assay.trials import judge

FILES = {f"src/other_{number}.py": b"unrelated = 1\n" * 300 for number in range(60)} | {
    "src/half.py": b"def halve(number):\n    return number // 2\n",
    "tests/test_half.py": b"assert halve(3) == 1.5\n",
}


def attempt(tool, reply=""):
    asked, written = [], {}
    workspace = SimpleNamespace(
        start=None,
        prompt="Make halve exact.",
        failing_test_files=("tests/test_half.py",),
        files=lambda: FILES,
        is_test=lambda path: path.startswith("tests/"),
        ask=lambda question: asked.append(question) or reply,
        write=written.__setitem__,
        log=lambda text: None,
    )
    tool.attempt(workspace)
    return asked[0], written


def test_naive_keeps_within_its_limit_and_sends_the_likeliest_files():
    usual, short = attempt(Naive())[0], attempt(Naive(characters=6000))[0]
    assert len(short) <= 6000 < 100_000 < len(usual)
    assert "number // 2" in short
    assert "halve(3)" in short
    assert attempt(Naive(characters=3_000_000))[0] == usual


def test_a_draft_in_the_reasoning_is_neither_applied_nor_taken_for_a_score():
    reply = "<think>\nsrc/draft.py\n```\ndraft\n```\n</think>\nsrc/half.py\n```\nanswer\n```\n"
    assert attempt(Naive(), reply)[1] == {"src/half.py": b"answer\n"}
    assert judge.read_opinion('<think>Perhaps {"score": 5}, but')[0] is None


def test_the_judge_keeps_within_its_limit():
    question = judge._question("Fix it.", b"real\n" * 9000, b"proposed\n" * 9000, 6000)
    assert 5900 < len(question) <= 6000
    assert question.count("the rest is left out") == 2


def test_limits_follow_the_model_unless_they_are_set():
    def settings(model, **rest):
        return ModelSettings(model=model, endpoint="http://127.0.0.1", protocol="messages", **rest)

    known = settings("claude-haiku-4-5")
    cases = (known, settings("ours"), settings("claude-haiku-4-5", max_input_tokens=7, max_output_tokens=9))
    assert [endpoint_of(each, "naive").max_output_tokens for each in cases] == [32_000, None, 9]
    assert [model_variables(each)["ASSAY_CONTEXT_TOKENS"] for each in cases] == ["200000", "128000", "7"]


def test_only_the_providers_own_hosts_are_named_to_a_tool():
    hosts = ("api.openai.com", "shop.openai.azure.com", "api.openai.com.example.com")
    variables = [model_variables(ModelSettings(model="m", endpoint=f"https://{host}")) for host in hosts]
    assert [each["ASSAY_PROVIDER"] for each in variables] == ["OpenAI", "Azure", ""]
