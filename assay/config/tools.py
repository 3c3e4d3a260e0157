"""The `[tools.*]`, `[baseline]`, `[judge]` and `[prices.*]` tables of `assay.toml`."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from assay.config.file import Table
from assay.records.run import GROUND_TRUTH, NAIVE, NULL

ProtocolName = Literal["chat", "responses", "messages", "gemini", "bedrock", "vertex"]
Dollars = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
TokenCount = Annotated[int, Field(gt=0, strict=True)]

IN_HOME, ANY_FOLDER = "~/", "**/"  # how a key of `files` may start

_RELEASE = re.compile(r"\d[0-9A-Za-z.+-]{0,63}")
_FRAMING_HEADERS = ("content-length", "content-type", "content-encoding", "transfer-encoding", "connection")
_SECRET_HEADER = re.compile(r"(proxy-)?authorization|cookie|(.*-)?(api-?key|subscription-key)")


def check_tool_name(name: str) -> str:
    if name in (GROUND_TRUTH, NULL, NAIVE):
        raise ValueError(f"{name!r} is a built-in tool, so choose another name")
    # The name becomes a folder in the run.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", name):
        raise ValueError(f"{name!r} is no tool name: use up to 64 letters, digits and . _ + -")
    return name


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a URL that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("keep credentials out of the URL, and name a variable in api_key_env")
    return url


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("give the name of a variable, not its value")
    return name


def _check_header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("give the name of a header, with no space or colon")
    if name.lower() in _FRAMING_HEADERS:
        raise ValueError(f"the gateway sets {name} itself")
    return name


def _check_header_value(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("a header's value is one line of ASCII")
    return value.strip()


def _check_files(files: object) -> object:
    if not isinstance(files, dict):
        return files
    checked = {}
    for key, source in files.items():
        if isinstance(source, dict):
            raise ValueError(f'put a path with a dot in quotes, as in "{key}.{next(iter(source), "md")}"')
        if source is not False and not (isinstance(source, str) and source and "\0" not in source):
            raise ValueError(f"give {key} the path of a file or folder, or false to remove it")
        target = key.removeprefix("./").rstrip("/")
        if target.startswith(ANY_FOLDER) and source:
            raise ValueError(f"{key} is no one place, so it can only be false")
        path = target.removeprefix(ANY_FOLDER if target.startswith(ANY_FOLDER) else IN_HOME)
        if re.search(r"^~|[*\\\0]", path) or {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise ValueError(f"{key!r} is no path inside the repository, or below {IN_HOME}")
        if target in checked:
            raise ValueError(f"{target} is given twice")
        checked[target] = source
    return checked


Files = Annotated[dict[str, str | Literal[False]], BeforeValidator(_check_files)]
HeaderName = Annotated[str, AfterValidator(_check_header_name)]
HeaderValue = Annotated[str, AfterValidator(_check_header_value)]
ToolName = Annotated[str, AfterValidator(check_tool_name)]
Url = Annotated[str, AfterValidator(_check_url)]
VariableName = Annotated[str, AfterValidator(_check_variable)]


class EndpointSettings(Table):
    """What tools, the baseline and the judge all may say about their model calls."""

    api_key_env: VariableName | None = None
    api_key_command: str | None = Field(None, pattern=r"^[^\x00]+$")  # for sh, on the host
    api_key_header: HeaderName | None = None
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict)
    header_env: dict[HeaderName, VariableName] = Field(default_factory=dict)
    budget_usd: Positive | None = None  # per trial
    max_input_tokens: TokenCount | None = None
    max_output_tokens: TokenCount | None = None

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        if self.api_key_env and self.api_key_command:
            raise ValueError("give either api_key_env or api_key_command")
        for name in self.headers:
            if _SECRET_HEADER.fullmatch(name.lower()):
                raise ValueError(f"{name} holds a credential, so name its variable in header_env")
        names = [name.lower() for name in (*self.headers, *self.header_env, self.api_key_header) if name]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the header {name} is given twice")
        return self


class ModelSettings(EndpointSettings):
    """A model behind the gateway."""

    model: str
    endpoint: Url
    protocol: ProtocolName = "chat"

    @model_validator(mode="after")
    def _check_key(self) -> Self:
        if self.api_key_header and not (self.api_key_env or self.api_key_command):
            raise ValueError("api_key_header needs api_key_env or api_key_command")
        return self

    @model_validator(mode="after")
    def _check_project(self) -> Self:
        url = urlsplit(self.endpoint)
        at_google = self.protocol == "vertex" and (url.hostname or "").endswith(".googleapis.com")
        if at_google and not re.fullmatch(r"/v\w+/projects/[^/]+/locations/[^/]+/?", url.path):
            raise ValueError("a Vertex endpoint ends with /v1/projects/PROJECT/locations/LOCATION")
        return self


class ToolSettings(EndpointSettings):
    command: str | None = Field(None, min_length=1)
    preset: str | None = None
    arguments: tuple[str, ...] = ()  # added to a preset's command line
    model: str | None = Field(None, min_length=1)
    endpoint: Url | None = None
    protocol: ProtocolName | None = None
    timeout: Positive | None = None  # seconds an attempt
    variables: dict[VariableName, str] = Field(default_factory=dict)
    folder: str | None = None  # the tool's own files, mounted read-only
    files: Files = Field(default_factory=dict)  # by their place in the sandbox; false removes one
    version: str | None = None
    instruction_files: tuple[str, ...] = ()
    demonstration: bool = False
    seat_usd: Annotated[Dollars, Field(allow_inf_nan=False, strict=True)] | None = None  # a month

    @property
    def is_driven_by_hand(self) -> bool:
        """It only describes a product whose work comes through `assay tasks submit`."""
        describing = {"seat_usd", "version", "model", "demonstration"}
        return self.model_fields_set <= describing and (self.seat_usd, self.version) != (None, None)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.is_driven_by_hand:
            return self
        if (self.command is None) == (self.preset is None):
            raise ValueError("give either command or preset")
        if self.preset and not self.model:
            raise ValueError("a preset needs a model")
        if self.preset and self.folder:
            raise ValueError("a preset has its own folder; give it more with `files`")
        if self.preset and self.version is not None and not _RELEASE.fullmatch(self.version):
            raise ValueError("a preset's version is one exact release, such as 2.1.400")
        if self.command and self.arguments:
            raise ValueError("arguments are for presets; put them in the command")
        given = [name for name in (*EndpointSettings.model_fields, "protocol") if getattr(self, name)]
        if self.command and not self.endpoint and given:
            raise ValueError(f"settings such as {given[0]} need an endpoint")
        return self


class Price(Table):
    """US dollars for a million tokens. Cached tokens cost the same as input unless they have a price."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class ToolTables(Table):
    """Everything in `assay.toml` that a mined repository's own copy may not set."""

    tools: dict[ToolName, ToolSettings] = Field(default_factory=dict)
    baseline: ModelSettings | None = None
    judge: ModelSettings | None = None
    prices: dict[str, Price] = Field(default_factory=dict)
