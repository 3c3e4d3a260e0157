"""What the gateway takes down of a tool's calls, in each API."""

import json

import pytest
from atif import Trajectory
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.gateway.protocols import APIS
from assay.gateway.scripted.script import CallFunction, Raw, Say
from assay.gateway.transcript import storage
from assay.gateway.transcript.dialects import DIALECTS, Part, Reply
from assay.gateway.transcript.recorder import Recorder


def conversation(protocol, call_id, streamed):
    """The path, and the body before and after the model's call has been run."""
    path, body = APIS[protocol].question("m", "Fix it")
    if protocol == "chat":
        body["messages"].insert(0, {"role": "system", "content": "Be brief"})
        key, more = "messages", [{"role": "assistant", "tool_calls": [{"id": call_id}]}]
        more.append({"role": "tool", "tool_call_id": call_id, "content": "a.py"})
    elif protocol == "responses":
        body |= {"instructions": "Be brief", "input": [{"role": "user", "content": "Fix it"}]}
        key, more = "input", [{"type": "function_call", "call_id": call_id}]
        more.append({"type": "function_call_output", "call_id": call_id, "output": "a.py"})
    elif protocol == "gemini":
        body["systemInstruction"] = {"parts": [{"text": "Be brief"}]}
        result = {"id": "the-tools-own", "name": "bash", "response": {"output": "a.py"}}
        key, more = "contents", [{"role": "model", "parts": [{"functionCall": {"name": "bash"}}]}]
        more.append({"role": "user", "parts": [{"functionResponse": result}]})
    else:
        body["system"] = [{"type": "text", "text": "Be brief"}]
        result = {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": [{"type": "text", "text": "a.py"}],
        }
        key, more = "messages", [{"role": "assistant", "content": [{"type": "tool_use", "id": call_id}]}]
        more.append({"role": "user", "content": [result]})
    if streamed:
        path = path.replace(":generateC", ":streamGenerateC").replace(
            "/invoke", "/invoke-with-response-stream"
        )
        body["stream"] = True
    return path, body, body | {key: body[key] + more}


def steps_of(recorder):
    return Trajectory.model_validate_json(recorder.finish("ours", None, "m")).steps


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("protocol", APIS)
def test_a_conversation_is_taken_down_once(rig, protocol, streamed):
    ours = rig(
        lambda asked: Say("Done") if asked.function_results else CallFunction("bash", {"command": "ls"}),
        protocol=protocol,
    )
    ours.post(*conversation(protocol, "", streamed)[:2])
    call_id = steps_of(ours.gateway.recorder)[-1].tool_calls[0].tool_call_id
    path, _, later = conversation(protocol, call_id, streamed)
    ours.post(path, later)
    calls = ours.finish()
    steps = steps_of(ours.gateway.recorder)
    assert [(step.source, step.message) for step in steps] == [
        ("system", "Be brief"),
        ("user", "Fix it"),
        ("agent", ""),
        ("agent", "Done"),
    ]
    assert [(call.function_name, call.arguments) for call in steps[2].tool_calls] == [
        ("bash", {"command": "ls"})
    ]
    assert [(each.source_call_id, each.content) for each in steps[2].observation.results] == [
        (call_id, "a.py")
    ]
    assert [(step.extra["request_id"], step.metrics.cost_usd) for step in steps[2:]] == [
        (call.id, call.cost_usd) for call in calls
    ]
    assert steps[2].metrics.prompt_tokens == 1300 + calls[0].tokens.cache_write


def test_a_key_that_a_stream_spells_in_pieces_is_removed(rig):
    def script(question):
        pieces = [{"content": ours.key[:9]}, {"content": ours.key[9:]}]
        pieces += [
            {
                "tool_calls": [
                    {"index": 0, "id": "a", "function": {"name": "f", "arguments": '{"k": ["' + ours.key[:9]}}
                ]
            }
        ]
        pieces += [{"tool_calls": [{"index": 0, "function": {"arguments": ours.key[9:] + '"]}'}}]}]
        pieces += [
            {"tool_calls": [{"index": 0, "id": "b", "function": {"name": "g", "arguments": "{broken"}}]}
        ]
        events = (f"data: {json.dumps({'choices': [{'delta': each}]})}\n\n".encode() for each in pieces)
        return Raw(200, tuple(events), {"content-type": "text/event-stream"})

    ours = rig(script)
    ours.chat(stream=True)
    ours.finish()
    (step,) = steps_of(ours.gateway.recorder)
    assert step.message == "assay-placeholder-key"
    assert [call.arguments for call in step.tool_calls] == [
        {"k": ["assay-placeholder-key"]},
        {"input": "{broken"},
    ]
    assert "broke off" in step.extra["error"]


def exchange(recorder, asked, *said):
    recorder.replied(recorder.asked(asked), list(said), None)


def test_a_history_that_the_tool_rewrites_adds_only_what_is_new():
    recorder, task = Recorder(bytes), Part("user", "Fix it")
    exchange(recorder, [task], Part("agent", "Looking.\n"), Part("call", "{}", "1", "read"))
    history = [task, Part("agent", "Looking."), Part("result", "long", "1")]
    exchange(recorder, history, Part("call", "{}", "2", "read"))
    exchange(recorder, [Part("user", "Name this chat")], Part("agent", "A fix"))
    history[2:] = [Part("result", "[cleared]", "1"), Part("result", "short", "2"), Part("user", "Go on")]
    exchange(recorder, history, Part("agent", "Yes"))
    exchange(recorder, [*history, Part("agent", "Yes"), Part("user", "Go on")], Part("agent", "Done"))
    steps = steps_of(recorder)
    assert [step.message for step in steps] == [
        "Fix it",
        "Looking.\n",
        "",
        "Name this chat",
        "A fix",
        "Go on",
        "Yes",
        "Go on",
        "Done",
    ]
    assert [each.content for step in steps if step.observation for each in step.observation.results] == [
        "long",
        "short",
    ]


def test_a_long_transcript_keeps_its_start_and_end_within_the_limit():
    recorder = Recorder(bytes)
    for number in range(100):
        exchange(
            recorder, [Part("user", f"{number} " + "é" * 60_000 + "\udc80")], Part("agent", f"reply {number}")
        )
    stored = recorder.finish("ours", "1", None)
    for text in (stored, storage.continued(stored.encode(), stored, 2)):
        trajectory = Trajectory.model_validate_json(text)
        messages = [step.message for step in trajectory.steps]
        assert storage.LARGEST_MB << 19 < len(text.encode()) <= storage.LARGEST_MB << 20
        assert (messages[1], messages[-1]) == ("reply 0", "reply 99")
        assert "10,004 characters left out" in messages[0]
        assert any("Steps are left out" in message for message in messages)
        assert trajectory.extra["steps_left_out"] > 100


WORDS = [
    "type",
    "role",
    "content",
    "text",
    "messages",
    "input",
    "output",
    "item",
    "response",
    "choices",
    "delta",
    "message",
    "tool_calls",
    "function",
    "index",
    "id",
    "name",
    "arguments",
    "parts",
    "contents",
    "candidates",
    "functionCall",
    "functionResponse",
    "content_block",
    "system",
    "tool_use",
    "tool_result",
    "function_call",
    "function_call_output",
    "content_block_start",
    "content_block_delta",
]
ANY_JSON = st.recursive(
    st.sampled_from([None, 1, float("nan"), "\ud800", *WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=6),
    max_leaves=20,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(WORDS), ANY_JSON, max_size=8))
def test_traffic_of_any_shape_gives_a_valid_transcript(document):
    for dialect in DIALECTS.values():
        recorder, reply = Recorder(bytes), Reply()
        dialect.reply(document, reply)
        exchange(recorder, dialect.request(document), *reply.parts)
        assert steps_of(recorder)[-1].source == "agent"
