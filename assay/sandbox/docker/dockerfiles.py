"""What a Dockerfile has the engine itself do, which the build's own network does not confine."""

import re
from string import Template

from assay.errors import InputError

_ON_THE_HOST = re.compile(r"(ONBUILD\s+)?(ADD\s|RUN\s+(--\S+\s+)*--network=(?!none\s))", re.I)


def instructions(dockerfile: str) -> list[str]:
    text = dockerfile.lstrip("\ufeff")
    directive = re.match(r"(?i)(\s*#\s*(syntax|check)\s*=.*\n)*[ \t]*#\s*escape\s*=\s*`", text)
    continuation = "`" if directive else r"\\"
    text = re.sub(r"(?m)^[^\S\n]*(#.*)?\n", "", f"{text}\n")
    return [line.strip() for line in re.sub(rf"{continuation}[ \t]*\r*\n", "", text).split("\n")]


def refuse_host_network(lines: list[str]) -> None:
    """The engine fetches what ADD names from the host. A build has no files of its own for it to add."""
    for line in filter(_ON_THE_HOST.match, lines):
        raise InputError(
            f"The root image's `{line[:200]}` would use this machine's own network.",
            "Download with a plain RUN line, such as `RUN curl -fsSLO URL`, or name a ready `image`.",
        )


def bases(lines: list[str]) -> list[str]:
    """The images that the stages start from, whose ONBUILD lines become part of the build."""
    arguments: dict[str, str] = {}
    names: list[str] = []
    stages = {"scratch"}
    for keyword, *words in filter(None, (re.sub("[\"']", "", line).split() for line in lines)):
        words = [Template(word).safe_substitute(arguments) for word in words if not word.startswith("--")]
        if keyword.upper() == "ARG" and not names:
            arguments |= {name: value for name, _, value in (word.partition("=") for word in words)}
        elif keyword.upper() == "FROM" and words:
            if "$" in words[0]:
                raise InputError(
                    f"Assay cannot tell which image `FROM {words[0][:200]}` names.",
                    "Write its name out, or use a plain ${NAME} whose ARG has a default.",
                )
            names.append("" if words[0].lower() in stages else words[0])
            stages.update(word.lower() for word in words[2:3])
    return list(filter(None, names))
