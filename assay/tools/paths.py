"""Which paths a tool may give its files."""


def is_inside_tree(path: str) -> bool:
    return "\0" not in path and all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))
