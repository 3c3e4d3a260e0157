import pytest

from assay.errors import InputError
from assay.gateway.endpoint import Endpoint
from assay.gateway.keys import read_key
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.records.call import CallResult

EVENTS = {"content-type": "text/event-stream"}
GEMINI = "/v1beta/models/m:generateContent"
FIX = "https://example.invalid/fix"


@pytest.mark.parametrize(
    ("path", "header", "form"),
    [
        ("/chat/completions", "authorization", "Bearer {}"),
        ("/responses", "authorization", "Bearer {}"),
        ("/v1/messages", "x-api-key", "{}"),
        (f"{GEMINI}?key=placeholder", "x-goog-api-key", "{}"),
    ],
)
def test_the_real_key_replaces_the_placeholder(rig, path, header, form):
    rig = rig()
    rig.post(path, {"model": "m"}, {"Authorization": "Bearer placeholder", "x-api-key": "placeholder"})
    [question] = rig.model.questions
    assert question.headers[header] == form.format(rig.key)
    assert "placeholder" not in repr(question)


@pytest.mark.parametrize("status", [200, 401])
def test_a_key_that_the_provider_echoes_reaches_neither_tool_nor_log(rig, status):
    def echo(question):
        message = f'{{"error": {{"message": "bad {question.headers["authorization"]}"}}}}'.encode()
        return Raw(status, (message[:40], message[40:]))

    rig = rig(echo)
    _, reply = rig.chat()
    rig.finish()
    for seen in (reply.decode(), rig.ledger.read_text()):
        assert "bad Bearer" in seen
        assert rig.key not in seen


@pytest.mark.parametrize("path", ["/chat/completions", "/v1/messages"])
def test_a_password_in_netrc_is_not_sent(rig, tmp_path, monkeypatch, path):
    (tmp_path / "netrc").write_text("default login someone password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    rig = rig()
    assert rig.post(path, {"model": "m"})[0] == 200
    assert "Basic" not in repr(rig.model.questions)


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", 1), ("127.0.0.1", 0)])
def test_the_hosts_proxy_variables_apply(rig, monkeypatch, no_proxy, proxied):
    with scripted_model(lambda question: Say("")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//someone:secret@"))
        monkeypatch.setenv("no_proxy", no_proxy)
        rig = rig()
        rig.chat()
    assert (len(proxy.questions), len(rig.model.questions)) == (proxied, 1 - proxied)
    assert all("proxy-authorization" in question.headers for question in proxy.questions)


def test_a_redirect_is_not_followed(rig):
    with scripted_model(lambda question: Say("elsewhere")) as other:
        rig = rig(lambda question: Raw(307, headers={"location": f"{other.url}/chat/completions"}))
        rig.chat()
    assert other.questions == []
    assert {call.status for call in rig.finish()} == {307}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/chat/completions", {"web_search_options": {}}),
        ("/chat/completions", {"plugins": [{"id": "web"}]}),
        ("/chat/completions", {"model": "gpt-4o-search-preview"}),
        ("/chat/completions", {"model": "m:online"}),
        ("/chat/completions", {"messages": [{"content": [{"image_url": {"url": FIX}}]}]}),
        ("/responses", {"tools": [{"type": "web_search"}]}),
        ("/responses", {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}),
        ("/responses", {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
        ("/responses", {"input": [{"content": [{"type": "input_file", "file_url": FIX}]}]}),
        ("/responses", {"background": True}),
        ("/v1/messages", {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}),
        ("/v1/messages", {"mcp_servers": [{"url": FIX}]}),
        ("/v1/messages", {"messages": [{"content": [{"source": {"type": "url", "url": FIX}}]}]}),
        (GEMINI, {"tools": [{"googleSearch": {}}]}),
        (GEMINI, {"tools": {"url_context": {}}}),
        (GEMINI, {"contents": [{"parts": [{"fileData": {"fileUri": FIX}}]}]}),
        ("/v1/files", {}),
        ("/v1/messages/batches", {}),
        ("/v1/../admin/chat/completions", {}),
        ("/chat/completions", b"not json"),
        ("/chat/completions", b'[{"model": "m"}]'),
    ],
)
def test_what_could_reach_the_web_or_spend_unseen_is_refused(rig, path, body):
    rig = rig()
    status, reply = rig.post(path, body)
    assert (status in (400, 404), b"gateway refuses" in reply) == (True, True)
    assert rig.model.questions == []
    assert [call.result for call in rig.finish()] == [CallResult.REFUSED]


def test_a_function_of_the_tools_own_may_be_named_after_the_web(rig):
    rig = rig()
    use = {"type": "tool_use", "input": {"source": {"type": "url"}}}
    body = {
        "model": "m",
        "tools": [{"name": "web_search", "input_schema": {}}],
        "messages": [{"content": [use]}],
    }
    assert rig.post("/v1/messages", body)[0] == 200


@pytest.mark.parametrize(
    ("url", "path", "address"),
    [
        ("http://h/v1/", "/chat/completions", "http://h/v1/chat/completions"),
        ("http://h/v1", "/v1/messages", "http://h/v1/messages"),
        ("http://h/anthropic", "/v1/messages", "http://h/anthropic/v1/messages"),
        ("http://h/d?api-version=1", "/responses", "http://h/d/responses?api-version=1"),
    ],
)
def test_addresses(url, path, address):
    assert Endpoint(url).address(path, {}) == address


def test_a_missing_key_names_its_variable(monkeypatch):
    monkeypatch.setenv("SOME_KEY", " ")
    with pytest.raises(InputError, match="ours needs an API key, and SOME_KEY is not set"):
        read_key("SOME_KEY", "ours")
