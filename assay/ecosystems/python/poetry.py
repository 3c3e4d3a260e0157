"""Poetry's and Pipenv's dependency tables, as standard requirements."""

import re
from typing import Any

from assay.recipes import files


def specifier(constraint: str) -> str:
    if "|" in constraint:  # the standard has no "or", so the lowest bound is all that is kept
        return ",".join(
            part for part in specifier(constraint.split("|")[0]).split(",") if part.startswith(">")
        )
    parts = []
    for operator, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!]*)", constraint):
        numbers = [int(number) for number in re.findall(r"\d+", re.split(r"[a-z*+]", version)[0])]
        if operator in ("^", "~"):
            first_nonzero = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
            position = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
            ceiling = ".".join(map(str, [*numbers[:position], numbers[position] + 1]))
            parts += [f">={version.removesuffix('.*')}", f"<{ceiling}"]
        else:
            parts.append(f"{'==' if operator in ('', '=') else operator}{version}")
    return ",".join(parts)


def lines(dependencies: dict[str, Any], optional: bool = False) -> list[str]:
    found = []
    for name, value in dependencies.items():
        for choice in value if isinstance(value, list) else [value]:
            details = choice if isinstance(choice, dict) else {"version": choice}
            if name != "python" and bool(details.get("optional")) == optional:
                found.append(_line(name, details))
    return found


def _line(name: str, details: dict[str, Any]) -> str:
    extras = files.strings(details, "extras")
    line = f"{name}[{','.join(extras)}]" if extras else name
    line += f" @ {where} " if (where := address(details)) else specifier(files.string(details, "version"))
    return f"{line}; {condition}" if (condition := marker(details)) else line


def address(details: dict[str, Any]) -> str:
    """The URL or path that it comes from, if any. uv's sources have the same keys."""
    folder = files.string(details, "subdirectory")
    fragment = f"#subdirectory={folder}" if folder else ""
    if git := files.string(details, "git"):
        git = re.sub(r"^([\w-]+@[\w.-]+):", r"ssh://\1/", git.removeprefix("git+"))
        references = (files.string(details, key) for key in ("rev", "tag", "ref", "branch"))
        reference = next(filter(None, references), "")
        return f"git+{git}{f'@{reference}' if reference else ''}{fragment}"
    where = files.string(details, "url") or files.string(details, "file") or files.string(details, "path")
    return where and (where + fragment if "://" in where else f"file:{where.replace(' ', '%20')}")


def marker(details: dict[str, Any]) -> str:
    bounds = re.findall(r"([<>=!~]+)([^,]+)", specifier(files.string(details, "python")))
    markers = [f'python_full_version {operator} "{version}"' for operator, version in bounds]
    if platform := files.string(details, "platform"):
        markers.append(f'sys_platform == "{platform}"')
    if written := files.string(details, "markers"):
        markers.append(f"({written})")
    return " and ".join(markers)
