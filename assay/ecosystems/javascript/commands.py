"""Finding, in a package's scripts, how it calls its test runner."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from assay.ecosystems.javascript.halves import Json, table

PROGRAM = re.compile(r"(?:.*/)?_?(jest|vitest|mocha|ts-mocha|react-scripts)(?:\.[cm]?js)?")
# Only as a command, as scripts also have files and folders of these names.
BY_NAME = re.compile(r"(?:.*/\.?bin/)?(ava|tape|tap|jasmine|karma)(?:(?<=bin/jasmine)\.js)?")
LOADERS = {"ts-node": "ts-node/register", "babel-node": "@babel/register"}  # each stands in for node
FAMILIES = {"ts-mocha": "mocha", "react-scripts": "jest"}
VARIABLE = re.compile(r"[A-Za-z_]\w*=[^$`]*")
ABOUT_TESTS = re.compile(r"test|spec|unit|jest|mocha|cov")
NOT_A_PLAIN_RUN = re.compile(r"watch|update|debug|bench|browser|\bui\b")
# Options that say how to load the tests. The rest choose files, or report, and are left out.
NODE_OPTIONS = r"-[rC]|--(import|require|(experimental-)?loader|conditions|env-file|test-timeout)"
NODE_FLAGS = r"--(experimental-(?!test-(cov|iso))|expose|harmony|no-|enable-|max-old|test-force-exit).*"
KEPT = {
    "jest": (
        r"-c|--(config|env|rootDir|roots|preset|projects|transform|moduleNameMapper|setupFiles\w*"
        r"|test(Environment|Timeout|Regex|Match|Runner))",
        r"--no-cache",
    ),
    "vitest": (
        r"-[cr]|--(config|root|dir|environment|mode|pool|workspace|test-?[Tt]imeout)",
        r"--(globals|dom|no-threads|no-isolate|no-file-parallelism)",
    ),
    "node": (NODE_OPTIONS, NODE_FLAGS),
    "ava": (r"-T|--(config|timeout|node-arguments)", r"-s|--(serial|no-worker-threads)"),
    "tape": (r"-r|--require", r"--no-warnings"),
    "tap": (r"--node-arg", r"--no-warnings"),
    "jasmine": (r"--(config|require|helper|loader)", r"--no-color"),
    "karma": (r"--env", r"[^-].*\.[cm]?[jt]s"),
}
# mocha keeps its files, as they may hold root hooks, and so all but these.
MOCHA_DROPPED = re.compile(
    r"(-[ROj]|--reporter(-options?)?|--jobs)(=.*)?|-[wbp]|--(watch|bail|parallel)?|.*[$`].*"
)
MOCHA_DROPPED_PAIR = re.compile(r"-[ROj]|--reporter(-options?)?|--jobs")


@dataclass(frozen=True)
class RunnerCall:
    program: str
    options: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # NAME=value
    words: tuple[str, ...] = ()  # all that the script gave the program

    @property
    def runner(self) -> str:
        return FAMILIES.get(self.program, self.program)


def calls(package: Json) -> list[RunnerCall]:
    """Those that `npm test` makes come first."""
    scripts = {name: str(script) for name, script in table(package, "scripts").items()}
    others = (name for name in scripts if ABOUT_TESTS.search(name) and not NOT_A_PLAIN_RUN.search(name))
    found = (_call(words) for name in ("test", *others) for words in _expand(scripts, name, ()))
    return list(dict.fromkeys(filter(None, found)))


def _expand(scripts: dict[str, str], name: str, callers: tuple[str, ...]) -> Iterator[list[str]]:
    """A script's commands, with those of the scripts that it runs in their places."""
    for words in _commands(scripts.get(name, "")) if name not in callers else ():
        line = " ".join(words)
        if run := re.search(
            r"\b(?:npm|yarn|pnpm|node --run) (?:(?:run|run-script|-s|--silent) )*(\S+)", line
        ):
            names = [run[1]] if run[1] in scripts else []
        elif re.search(r"\b(npm-run-all|run-s|run-p)\b", line):
            names = [each for word in words for each in scripts if fnmatchcase(each, word)]
        else:
            names = []
        if not names or names == [name]:
            yield words
        passed_on = words[words.index("--") + 1 :] if "--" in words else []
        for inner in (inner for each in names for inner in _expand(scripts, each, (*callers, name))):
            yield [*filter(VARIABLE.fullmatch, words), *inner, *passed_on]


def _commands(script: str) -> list[list[str]]:
    commands = []
    for part in re.findall(r"""(?:"[^"]*"|'[^']*'|[^&|;"'])+""", re.sub(r"\$\([^)]*\)|`[^`]*`", "", script)):
        try:
            commands.append(shlex.split(re.sub(r"\s\d?>.*", "", part)))
        except ValueError:
            continue
    return commands


def _call(words: list[str]) -> RunnerCall | None:
    for index, word in enumerate(words):
        before, after = words[:index], words[index + 1 :]
        variables = [*filter(VARIABLE.fullmatch, before)]
        if word in ("node", "tsx") and "--test" in after:
            options = [*(["--import=tsx"] if word == "tsx" else []), *_kept(after, *KEPT["node"])]
            return RunnerCall("node", tuple(options), tuple(variables), tuple(after))
        if program := PROGRAM.fullmatch(word) or BY_NAME.fullmatch(word):
            if "node" in before and (flags := _kept(before[before.index("node") :], *KEPT["node"])):
                variables.append(f"NODE_OPTIONS={' '.join(flags)}")
            kept = KEPT.get(FAMILIES.get(program[1], program[1]))
            options = _kept(after, *kept) if kept else _for_mocha(after)
            if program[1] in ("tape", "jasmine"):
                options += [f"--require={LOADERS[each]}" for each in before if each in LOADERS]
            return RunnerCall(program[1], tuple(options), tuple(variables), tuple(after))
    return None


def _kept(words: list[str], with_value: str, flags: str) -> list[str]:
    kept = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if re.fullmatch(with_value, word):
            kept += [f"{word}={following}"] if word.startswith("--") else [word, following]
        elif re.fullmatch(f"({with_value})=.*|{flags}", word):
            kept.append(word)
    return kept


def _for_mocha(words: list[str]) -> list[str]:
    pairs = zip(["", *words], words, strict=False)
    return [w for last, w in pairs if not (MOCHA_DROPPED.fullmatch(w) or MOCHA_DROPPED_PAIR.fullmatch(last))]
