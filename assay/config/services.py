"""The entries of `services` under `[environment]`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints

from assay.records.service import ServiceRequest

HOST = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}")


def _version(value: object) -> object:
    if isinstance(value, float) or not re.fullmatch(r"\d+(\.\d+){0,2}", str(value)):  # 9.10 is read as 9.1
        raise ValueError('this needs a version in quotes, such as "16" or "8.0"')
    return str(value)


def _host(value: object) -> object:
    if not (isinstance(value, str) and HOST.fullmatch(value)):
        raise ValueError(f"{value!r} is not a host name")
    return value


def _table(value: object) -> object:
    """`"postgres:16"` stands for a table of its kind and version."""
    if not isinstance(value, str):
        return value
    return dict(zip(("kind", "version"), value.split(":", 1), strict=False))


class ServiceTable(ServiceRequest):
    model_config = ConfigDict(extra="forbid")

    version: Annotated[str, BeforeValidator(_version)] = ""
    port: Annotated[int, Field(ge=1024, le=65535)] = 0  # a sandbox's user may not listen below
    hosts: tuple[Annotated[str, BeforeValidator(_host)], ...] = ()
    databases: tuple[Annotated[str, StringConstraints(min_length=1)], ...] = ()


ServiceSetting = Annotated[ServiceTable, BeforeValidator(_table)]
