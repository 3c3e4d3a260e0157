"""Claude on Amazon Bedrock and Google's Vertex AI: the messages API, with the model named in the path."""

from collections.abc import Mapping
from urllib.parse import quote

from assay.gateway.protocols.base import Json
from assay.gateway.protocols.messages import Messages

# Not the ARN of a stored prompt, whose tools the gateway could not see.
_BEDROCK_ARN = (
    r"arn:[\w-]+:bedrock:[\w-]*:\d*:((application-)?inference-profile|(foundation|provisioned)-model)/"
)
_BEDROCK_MODEL = rf"/model/(?P<model>({_BEDROCK_ARN})?\w[\w.:-]*)"
# The tool's choice of project is dropped. The endpoint says which one pays.
_VERTEX_MODELS = r"(?P<account>(/projects/[\w.:-]+/locations/[\w-]+)?)/publishers/anthropic/models"


class _Cloud(Messages):
    version: str  # it goes in the body
    required_headers: Mapping[str, str] = {"accept": "application/json"}

    def authorization(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def _body(self, prompt: str, limit: int | None) -> Json:
        _, body = super().question("", prompt, limit)
        del body["model"]
        return {"anthropic_version": self.version, **body}


class Bedrock(_Cloud):
    route = f"{_BEDROCK_MODEL}/invoke(-with-response-stream)?"
    free_route: str | None = f"{_BEDROCK_MODEL}/count-tokens"
    version = "bedrock-2023-05-31"

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        return f"/model/{quote(model, safe=':')}/invoke", self._body(prompt, limit)


class Vertex(_Cloud):
    route = rf"{_VERTEX_MODELS}/(?!count-tokens:)(?P<model>\w[\w.@-]*):(rawPredict|streamRawPredict)"
    free_route: str | None = f"{_VERTEX_MODELS}/count-tokens:rawPredict"
    version = "vertex-2023-10-16"

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        return f"/publishers/anthropic/models/{model}:rawPredict", self._body(prompt, limit)
