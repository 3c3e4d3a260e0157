"""Claude on Bedrock and Vertex, through the gateway, against the strict scripted server."""

import base64
import json
import shlex
from contextlib import closing, contextmanager

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer

from assay.analysis.names import is_another_model, public_model
from assay.cancellation import Cancellation
from assay.config.tools import ModelSettings
from assay.errors import InputError
from assay.gateway import aws, blame
from assay.gateway.meter import Meter, RunBudget, Stop
from assay.gateway.prices import Prices
from assay.gateway.protocols import APIS
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.gateway.server import open_gateway
from assay.records.call import CallResult
from assay.records.run import Tokens
from assay.tools.prepare import endpoint_of

KEY = "made-up-cloud-key"
MODELS = {"bedrock": "global.anthropic.claude-sonnet-5-5", "vertex": "claude-sonnet-5-5"}
BASES = {"bedrock": "", "vertex": "/v1/projects/ours/locations/global"}
ARN = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-5-5"
STREAM = f"/model/{MODELS['bedrock']}/invoke-with-response-stream"
IAM = {
    "Version": 1,
    "AccessKeyId": "MADEUPKEYID",
    "SecretAccessKey": "made-up/secret",
    "SessionToken": "made-up-session",
}


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    monkeypatch.setattr(blame, "PAUSES_SECONDS", (0.001,) * len(blame.PAUSES_SECONDS))

    @contextmanager
    def start(protocol, script=lambda question: Say("hello"), budget=None, key=KEY, **settings):
        with scripted_model(script, key=key) as server:
            usual = {"model": MODELS[protocol], "api_key_command": f"echo {KEY}", "protocol": protocol}
            model = ModelSettings(endpoint=server.url + BASES[protocol], **usual | settings)
            meter = Meter(tmp_path / "requests.jsonl", RunBudget(), budget, model.model)
            with open_gateway(endpoint_of(model, "ours"), Prices(), meter) as gateway:
                yield gateway, server, meter

    return start


def post(gateway, path, protocol="bedrock", **fields):
    with closing(gateway.connect()) as connection:
        body = APIS[protocol].question("m", "hi")[1] | fields
        connection.request("POST", path, json.dumps(body), {"authorization": "Bearer the-tools-own"})
        reply = connection.getresponse()
        return reply.status, reply.read()


def decoded(stream):
    buffer = EventStreamBuffer()
    buffer.add_data(stream)
    return list(buffer)


def events_of(stream):
    return [json.loads(base64.b64decode(json.loads(each.payload)["bytes"])) for each in decoded(stream)]


@pytest.mark.parametrize("protocol", MODELS)
def test_assays_own_call_is_accepted_and_priced(cloud, protocol):
    with cloud(protocol) as (gateway, server, meter):
        assert gateway.ask("hi", 30, Cancellation()) == "hello"
    assert [call.tokens for call in meter.calls] == server.billed
    assert meter.calls[0].cost_usd == pytest.approx((1000 * 2 + 300 * 0.1 + 70 * 2.5 + 50 * 10) / 1e6)
    assert server.questions[0].body["max_tokens"] == 32_000


def test_a_bedrock_stream_is_metered_and_loses_the_key(cloud):
    with cloud("bedrock", lambda question: Say(f"your key is {KEY}")) as (gateway, server, meter):
        status, stream = post(gateway, STREAM)
    events = events_of(stream)
    assert (status, events[-1]) == (200, {"type": "message_stop"})
    assert events[2]["delta"]["text"] == "your key is assay-placeholder-key"
    assert [(call.tokens, call.estimated) for call in meter.calls] == [(server.billed[0], False)]


START = aws.chunk_frame(b'{"type": "message_start", "message": {"usage": {"input_tokens": 9}}}')
THROTTLED = aws.frame(
    {":message-type": "exception", ":exception-type": "throttlingException"},
    f'{{"message": "{KEY}"}}'.encode(),
)


@pytest.mark.parametrize(
    ("rest", "detail"),
    [(THROTTLED, "throttlingException"), (START[:-1] + b"?", "broke off"), (START[:20], "broke off")],
    ids=["exception", "damaged", "cut"],
)
def test_a_bedrock_stream_that_fails_is_the_providers_and_is_billed(cloud, rest, detail):
    chunks = (START[:5], START[5:], rest)
    with cloud("bedrock", lambda _: Raw(200, chunks, {"content-type": aws.EVENT_STREAM})) as (
        gateway,
        _,
        meter,
    ):
        stream = post(gateway, STREAM)[1]
    (call,) = meter.calls
    assert (call.result, call.tokens.input, call.estimated) == (CallResult.PROVIDER_FAULT, 9, True)
    assert detail in call.detail
    assert len(decoded(stream)) == 1 + (rest is THROTTLED)
    assert KEY not in call.detail + stream.decode("latin-1")


def test_a_budget_ends_the_tool(cloud):
    with cloud("bedrock", budget=0.004) as (gateway, server, meter):
        assert [post(gateway, STREAM)[0] for _ in range(3)] == [200, 200, 402]
    assert (meter.stop, len(server.questions)) == (Stop.TRIAL_BUDGET, 2)


def test_the_endpoint_and_not_the_tool_picks_the_vertex_project(cloud):
    models = "/v1/projects/theirs/locations/us-east5/publishers/anthropic/models"
    with cloud("vertex") as (gateway, server, meter):
        status, stream = post(
            gateway, f"{models}/claude-haiku-4-5@20251001:streamRawPredict", "vertex", stream=True
        )
        counted = post(gateway, f"{models}/count-tokens:rawPredict", "vertex", model="claude-sonnet-5-5")
    assert (status, counted[0], b"message_stop" in stream) == (200, 200, True)
    assert [question.path for question in server.questions] == [
        f"{BASES['vertex']}/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict"
    ]
    assert [call.tokens for call in meter.calls] == server.billed


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/model/amazon.nova-pro-v1:0/invoke", {}),
        (f"/model/{MODELS['bedrock']}/converse", {}),
        ("/model/arn:aws:bedrock:us-east-1:1:prompt%2Fanthropic.x/invoke", {}),
        (STREAM, {"tools": [{"type": "web_search_20250305"}]}),
    ],
)
def test_what_could_not_be_metered_or_vetted_is_refused(cloud, path, fields):
    with cloud("bedrock") as (gateway, server, _):
        assert b"gateway refuses" in post(gateway, path, **fields)[1]
    assert server.questions == []


@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("bedrock", {"stream": True}),
        ("bedrock", {"anthropic_version": "2023-06-01"}),
        ("vertex", {"model": "m"}),
    ],
)
def test_the_scripted_clouds_are_strict(cloud, protocol, fields):
    with cloud(protocol) as (gateway, server, _):
        post(gateway, APIS[protocol].question(MODELS[protocol], "")[0], protocol, **fields)
    assert next(iter(fields)) in server.refusals[0]


def test_iam_credentials_sign_what_is_on_the_wire_and_are_never_sent(cloud, monkeypatch):
    command = f"echo {shlex.quote(json.dumps(IAM, indent=2))}"
    monkeypatch.delenv("AWS_REGION", raising=False)
    with pytest.raises(InputError, match="AWS_REGION"), cloud("bedrock", api_key_command=command):
        pass
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    with cloud("bedrock", lambda _: Say(str(IAM)), key=None, model=ARN, api_key_command=command) as opened:
        gateway, server, meter = opened
        assert "made-up" not in gateway.ask("hi", 30, Cancellation())
    (seen,) = server.questions
    assert seen.path == f"/model/{ARN.replace('/', '%2F')}/invoke"
    assert meter.calls[0].cost_usd == pytest.approx(1.1 * (1000 * 2 + 300 * 0.1 + 70 * 2.5 + 50 * 10) / 1e6)
    assert IAM["SecretAccessKey"] not in str(seen.headers)
    scope, names, signature = seen.headers["authorization"].split(", ")
    assert scope.endswith("/eu-west-1/bedrock/aws4_request")
    signed = {name: seen.headers[name] for name in names.removeprefix("SignedHeaders=").split(";")}
    assert signed["x-amz-security-token"] == IAM["SessionToken"]
    request = AWSRequest("POST", server.url + seen.path, signed, json.dumps(seen.body).encode())
    request.context["timestamp"] = signed["x-amz-date"]
    signer = SigV4Auth(Credentials(IAM["AccessKeyId"], IAM["SecretAccessKey"]), "bedrock", "eu-west-1")
    expected = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert signature == f"Signature={expected}"


@pytest.mark.parametrize(
    ("models", "url", "dollars"),
    [
        (("claude-sonnet-5-5", MODELS["bedrock"]), "https://bedrock-runtime.us-east-1.amazonaws.com", 0.2),
        (("claude-sonnet-5-5", "eu.anthropic.claude-sonnet-5-5"), "https://llm.example.com", 0.22),
        (("claude-sonnet-5-5",), "https://aiplatform.googleapis.com/v1/projects/p/locations/global", 0.2),
        (
            ("claude-sonnet-5-5",),
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
            0.22,
        ),
        (
            ("claude-sonnet-4@20250514",),
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5",
            0.3,
        ),
    ],
)
def test_a_region_costs_more(models, url, dollars):
    assert Prices().cost(Tokens(input=100_000), models, url) == pytest.approx(dollars)


def test_a_clouds_name_for_a_model_is_that_model():
    assert not is_another_model("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001")
    assert is_another_model(ARN, "claude-haiku-4-5")
    assert public_model("our-secret.anthropic.claude-sonnet-5-5") == public_model(ARN) == "claude-sonnet-5-5"
