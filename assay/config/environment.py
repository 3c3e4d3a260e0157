"""The `[limits]`, `[environment]` and `[[override]]` tables."""

import datetime
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from assay.config.file import Table
from assay.config.registry import MODULES
from assay.config.services import ServiceSetting
from assay.errors import InputError
from assay.records.base import digest
from assay.records.sandbox import Limits, Root


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _not_a_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("this needs a number")
    return value


def _ecosystem(name: object) -> object:
    if name not in list(MODULES):
        raise ValueError(f"this needs one of {', '.join(map(repr, MODULES))}")
    return name


def _requirement(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise ValueError(f'{text!r} is not a requirement such as "requests>=2"') from None


def _python_version(value: object) -> object:
    # TOML reads 3.10 as the number 3.1, so guessing from a number would be wrong without a sign of it.
    if not (isinstance(value, str) and re.fullmatch(r"(2\.7|3\.([4-9]|[1-9]\d))(\.\d+)?", value)):
        raise ValueError('this needs 2.7 or a version from 3.4 on, in quotes, such as "3.10"')
    return value


def _toolchain_version(value: object) -> str:
    if isinstance(value, float) or not re.fullmatch(r"\d+(\.\d+){0,2}", str(value)):  # 1.20 is read as 1.2
        raise ValueError('this needs a version in quotes, such as "1.20" or "17"')
    return str(value)


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} is not a variable's name")
    return name


def _day(value: object) -> str:
    try:
        return datetime.datetime.fromisoformat(str(value)).date().isoformat()
    except ValueError:
        raise ValueError("this needs a date such as 2021-03-31") from None


def _folder(path: str) -> str:
    return "/".join(part for part in PurePosixPath(path.replace("\\", "/")).parts if part != "/")


Count = Annotated[int, BeforeValidator(_not_a_truth_value), Field(gt=0)]
Words = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Requirements = Annotated[tuple[Annotated[str, AfterValidator(_requirement)], ...], BeforeValidator(_listed)]
Folder = Annotated[str, AfterValidator(_folder)]
Day = Annotated[str, BeforeValidator(_day)]
VariableValue = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class LimitSettings(Table):
    seconds: Annotated[float, BeforeValidator(_not_a_truth_value), Field(gt=0)] = 300.0
    memory_mb: Annotated[Count, Field(ge=32)] = 4096
    cpus: Count = 2
    processes: Annotated[Count, Field(ge=16)] = 1024
    disk_mb: Count = 2048
    output_mb: Count = 64

    def resolve(self, timeout: float | None) -> Limits:
        return Limits(**{**self.model_dump(), "seconds": timeout or self.seconds})


class EnvironmentSettings(Table):
    ecosystem: Annotated[str, BeforeValidator(_ecosystem)] | None = None
    python: Annotated[str, BeforeValidator(_python_version)] | None = None
    toolchain: Annotated[str, BeforeValidator(_toolchain_version)] | None = None
    cutoff: Day | None = None
    packages: Requirements = ()
    exclude_packages: Requirements = ()
    constraints: Requirements = ()
    build_packages: Requirements = ()
    groups: Words = ()
    guess_packages: bool = True
    replace_indexes: dict[str, str] = Field(default_factory=dict)
    install: bool = True
    conda_packages: Words = ()
    system_packages: Words = ()
    image: str | None = None
    dockerfile: str | None = None  # a path in the file; its text once `with_dockerfiles` has run
    setup: Words = ()
    before_tests: Words = ()
    services: Annotated[tuple[ServiceSetting, ...], BeforeValidator(_listed)] | None = None  # None: inferred
    variables: dict[Annotated[str, AfterValidator(_variable_name)], VariableValue] = Field(
        default_factory=dict
    )
    test_globs: Words = ()
    runner_globs: Words = ()
    project: Folder | None = None
    build_command: str | None = None
    test_command: str | None = None

    @property
    def root(self) -> Root:
        return Root(image=self.image, dockerfile=self.dockerfile, system_packages=self.system_packages)

    @model_validator(mode="after")
    def _has_one_root(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("give `image` or `dockerfile`, not both")
        return self


class Override(EnvironmentSettings):
    since: Day | None = None
    until: Day | None = None
    path: Folder | None = None

    def covers(self, day: str, paths: tuple[str, ...]) -> bool:
        inside = not self.path or any(path.startswith(f"{self.path}/") for path in paths)
        return inside and (self.since or day) <= day <= (self.until or day)


class MiningConfig(Table):
    limits: LimitSettings = LimitSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    override: tuple[Override, ...] = ()

    @property
    def overrides_hash(self) -> str:
        return digest(self.environment, self.override)[:16]

    def for_change(self, date: str, paths: tuple[str, ...]) -> EnvironmentSettings:
        """Each override that covers the change replaces the keys that it sets, in file order."""
        settings = self.environment
        for override in self.override:
            if override.covers(date[:10], paths):
                keys = override.model_fields_set & EnvironmentSettings.model_fields.keys()
                home = {"project": override.path} if override.ecosystem == "custom" else {}
                settings = settings.model_copy(update=home | {key: getattr(override, key) for key in keys})
        if settings.ecosystem == "custom" and not settings.test_command:
            raise InputError('assay.toml: `ecosystem = "custom"` needs a `test_command`.')
        if settings.build_command and not settings.test_command:
            raise InputError("assay.toml: `build_command` needs a `test_command`.")
        return settings

    def with_dockerfiles(self, read: Callable[[str], str]) -> Self:
        def inline(table: EnvironmentSettings) -> Any:
            return (
                table.model_copy(update={"dockerfile": read(table.dockerfile)}) if table.dockerfile else table
            )

        inlined = {"environment": inline(self.environment), "override": tuple(map(inline, self.override))}
        return self.model_copy(update=inlined)
