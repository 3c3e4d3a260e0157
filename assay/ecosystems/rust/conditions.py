"""Reading `cfg` conditions."""

import re
from collections.abc import Iterator

TOKEN = re.compile(r'\w+\s*=\s*"[^"]*"|\w+\s*\(|\w+|\)')
CONDITION = re.compile(r"\bcfg!?\s*\(")
DEEPEST = 50


def needs_test(condition: str) -> bool:
    """Whether `cfg(...)` can hold only in a test build."""
    return _needs_test(iter(TOKEN.findall(condition)), "all", 0)


def _needs_test(tokens: Iterator[str], operator: str, depth: int) -> bool:
    terms = []
    for token in tokens:
        if token == ")" or depth > DEEPEST:
            break
        nested = token.endswith("(")
        terms.append(_needs_test(tokens, token[:-1].strip(), depth + 1) if nested else token == "test")
    return bool(terms) and all(terms) if operator == "any" else operator != "not" and any(terms)


def wanted_features(source: str) -> set[str]:
    return {term.split('"')[1] for term in wanted(source) if re.match(r"feature\s*=", term)}


def wanted(source: str) -> set[str]:
    """The terms of the conditions in this text, leaving out those that they ask to be false."""
    found = set()
    for start in CONDITION.finditer(source):
        negated = [False]
        for match in TOKEN.finditer(source, start.end()):
            if match[0] == ")":
                negated.pop()
            elif match[0].endswith("("):
                negated.append(negated[-1] != match[0].startswith("not"))
            elif not negated[-1]:
                found.add(match[0])
            if not negated:
                break
    return found
