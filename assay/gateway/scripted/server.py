"""Serve a script over HTTP, and keep account of what was asked and what was billed."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web

from assay.gateway import aws
from assay.gateway.loop import background_loop
from assay.gateway.protocols import APIS, find_route
from assay.gateway.scripted.replies import WRITERS, Forms
from assay.gateway.scripted.script import CallFunction, Question, Raw, Say, Script
from assay.gateway.scripted.strict import denial, refusal
from assay.records.run import Tokens


@dataclass
class ScriptedModel:
    script: Script
    strict: bool = True  # refuse what the model's provider would
    key: str | None = None  # that every call must carry
    url: str = ""
    refusals: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    billed: list[Tokens] = field(default_factory=list)
    # Assay's own small requests are kept apart, so that they use up no step of the script.
    small_script: Script = lambda _: Say("OK")
    small_questions: list[Question] = field(default_factory=list)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        route = find_route(request.path)
        if route is None:
            raise web.HTTPNotFound
        if not route.metered:
            return web.json_response({"input_tokens": 100, "totalTokens": 100, "inputTokens": 100})
        body = await request.json()
        headers = {name.lower(): value for name, value in request.headers.items()}
        question = Question(
            route.protocol, route.model or body.get("model", ""), request.raw_path, headers, body
        )
        small = body == APIS[route.protocol].small_request(question.model)[1]
        (self.small_questions if small else self.questions).append(question)
        # In a thread, since a script may wait for something.
        reply = await asyncio.to_thread(self._reply, question, self.small_script if small else self.script)
        if not isinstance(reply, Raw):
            tokens = Tokens(input=8, output=2) if small else self._bill(question)
            reply = _encode(question, WRITERS[route.protocol](question, reply, tokens))
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        chunks = iter(reply.chunks)
        with suppress(ConnectionError):
            await response.prepare(request)
            while chunk := await asyncio.to_thread(next, chunks, b""):
                await response.write(chunk)
        return response

    def _reply(self, question: Question, script: Script) -> Say | CallFunction | Raw:
        refused = (denial(question, self.key) if self.key else None) or (
            refusal(question) if self.strict else None
        )
        if refused:
            self.refusals.append(b"".join(refused.chunks).decode())
        return refused or script(question)

    def _bill(self, question: Question) -> Tokens:
        """Every count differs from every other, so that a meter which mixes them up is found out."""
        number = len(self.billed)
        written = 70 + number if question.protocol in ("messages", "bedrock", "vertex") else 0
        tokens = Tokens(input=1000 + number, cache_read=300 + number, cache_write=written, output=50 + number)
        self.billed.append(tokens)
        return tokens


def _encode(question: Question, forms: Forms) -> Raw:
    if question.path.endswith("/invoke-with-response-stream"):
        frames = tuple(aws.chunk_frame(json.dumps(event).encode()) for event in forms.events)
        return Raw(200, frames, {"content-type": aws.EVENT_STREAM})
    if not (question.body.get("stream") or ":streamGenerateContent" in question.path):
        return Raw(200, (json.dumps(forms.whole).encode(),))
    events = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in forms.events
    ]
    if question.protocol == "chat":
        events.append("data: [DONE]\n\n")
    return Raw(200, tuple(event.encode() for event in events), {"content-type": "text/event-stream"})


@contextmanager
def scripted_model(script: Script, *, strict: bool = True, key: str | None = None) -> Iterator[ScriptedModel]:
    model = ScriptedModel(script, strict, key)
    application = web.Application(client_max_size=64 << 20)
    application.router.add_post("/{path:.*}", model.handle)

    async def start() -> web.AppRunner:
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    with background_loop() as loop:
        runner = loop.wait_for(start())
        model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield model
        finally:
            loop.wait_for(runner.cleanup())
