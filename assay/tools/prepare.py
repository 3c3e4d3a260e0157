"""Getting a tool ready to run: its key, then its files."""

from dataclasses import replace

from assay.cache import Cache
from assay.config.tools import ModelSettings
from assay.environments import Environments
from assay.gateway import aws
from assay.gateway.endpoint import Endpoint
from assay.gateway.keys import key_command, read_key, read_secret
from assay.history import ObjectStore
from assay.tools.command import Command
from assay.tools.folder import TOOL_FOLDER, folder_layer
from assay.tools.limits import model_variables, with_answer_limit
from assay.tools.predictions import Predicted
from assay.tools.presets.install import install, programs
from assay.tools.specs import ToolSpec


def endpoint_of(model: ModelSettings, user: str) -> Endpoint:
    """Reads this machine's secrets, so a cluster's worker has its own and none travels."""
    endpoint = Endpoint(
        model.endpoint,
        model.model,
        model.protocol,
        key=read_key(model.api_key_env, user),
        key_header=model.api_key_header,
        headers=tuple(model.headers.items()),
        secret_headers=tuple(
            (name, read_secret(variable, user, f"the header {name}", "header_env"))
            for name, variable in model.header_env.items()
        ),
        key_command=key_command(model.api_key_command, user) if model.api_key_command else None,
        max_input_tokens=model.max_input_tokens,
        max_output_tokens=with_answer_limit(model).max_output_tokens,
    )
    if aws.credentials_in(endpoint.key_command.token if endpoint.key_command else endpoint.key or ""):
        aws.region_of(endpoint.url)  # so that a missing one is named before anything starts
    return endpoint


def with_key(spec: ToolSpec) -> ToolSpec:
    return replace(spec, endpoint=endpoint_of(spec.model, spec.info.name)) if spec.model else spec


def with_files(spec: ToolSpec, cache: Cache, environments: Environments, store: ObjectStore) -> ToolSpec:
    tool = spec.tool
    if isinstance(tool, Predicted):
        return replace(spec, tool=replace(tool, store=store))
    if not isinstance(tool, Command):
        return spec
    layers = []
    variables = {**(model_variables(spec.model) if spec.model else {}), **tool.variables}
    if spec.preset:
        interpreter, packages = install(spec.preset, spec.lock or spec.preset.lock, cache, environments)
        layers += [interpreter, packages]
        variables |= {"ASSAY_RUNTIME_DIR": interpreter.target, "ASSAY_TOOL_DIR": TOOL_FOLDER}
        if spec.preset.programs:
            layers.append(programs(spec.preset, cache, environments))
            variables["ASSAY_PROGRAMS_DIR"] = layers[-1].target
    elif spec.folder:
        layers.append(folder_layer(spec.folder, cache))
        variables["ASSAY_TOOL_DIR"] = TOOL_FOLDER
    return replace(spec, tool=replace(tool, variables=variables, layers=tuple(dict.fromkeys(layers))))
