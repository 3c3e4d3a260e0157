"""The names and signatures that the tests use and the fix brings in. No body or value is ever shown."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from assay.audit.change import Change, Edit
from assay.audit.code import Code, Occurrence, words
from assay.audit.declarations import Declaration
from assay.audit.findings import Finding, Flag, quoted
from assay.audit.statements import topic_words
from assay.audit.tests import TestHalf, Use, by_text

_DOTTED = re.compile(r"\w+(\.\w+)+")  # how a test names what it patches
_REFLECTION = re.compile(r"\b([gs]etattr|hasattr|patch\.object|spyOn|stub|getDeclared\w+|\w+ByName)\(")
_PRIVATE = re.compile(r"_[^_]")
_RECEIVERS = ("self", "cls")


def new_names(tests: TestHalf) -> Iterator[Finding]:
    change = tests.change
    added = [(edit, each) for edit, each, old in _declared(change) if not old]
    new_owners = {(edit.path, each.name) for edit, each in added}
    patched = tests.uses(_patched_names)
    in_ids = [Use(word, "", 0, True) for word in change.words_in_targets]
    bare = by_text([*tests.uses(_free_names), *in_ids, *patched])
    members = by_text([*tests.uses(lambda code: code.members), *patched])
    attributes = by_text([*tests.uses(lambda code: code.attributes), *patched])
    used: list[tuple[Edit, Declaration, Use]] = []
    for edit, each in added:
        name = each.called_as
        if "constructor" in each.kinds:
            ways = [bare, attributes] if (edit.path, each.owner) in new_owners else []
        elif "member" in each.kinds:
            ways = [attributes]
        elif "variable" in each.kinds and (each.owner or not change.is_whole) and not name.isupper():
            ways = [members]
        else:
            ways = [members, bare] if each.owner else [bare, attributes]
        used += [(edit, each, way[name]) for way in ways if name in way][:1]
    new = change.new_among(each.called_as for _, each, _ in used)
    told: set[tuple[str, str, object]] = set()  # a header and its source declare the same
    for edit, each, use in used:
        place = (each.owner, each.name, edit.path if "import" in each.kinds else len(each.parameters or ()))
        if place not in told and (use.text in new or _is_meant(change, edit, each, bare)):
            told.add(place)
            # Hunks cannot show that a variable with an everyday name is not set elsewhere too.
            is_sure = change.is_whole or "variable" not in each.kinds or "_" in use.text or use.text.isupper()
            is_unknown = is_sure and use.text in new and use.text not in change.statement_words
            evidence = f"The tests use {quoted(use.text)}, which the fix declares in {edit.path}."
            yield _finding(Flag.NEW_NAME, evidence, use, _line(edit, each, each.signature), is_unknown)
    declared = {name for _, name, _ in told}
    yield from _undeclared(tests, declared) if change.is_whole else _shared(tests, declared)


def _is_meant(change: Change, edit: Edit, each: Declaration, bare: Container[str]) -> bool:
    """Whether the tests mean this by a name which the parent has for something else."""
    if _is_inherited(edit, each):
        return False
    if _module(edit.path) in bare and not each.owner:
        return True
    if any(each.owner in test.after.all_names for test in change.tests):
        return True
    return "import" not in each.kinds and all(each.name not in test.before.all_names for test in change.tests)


def _is_inherited(edit: Edit, each: Declaration) -> bool:
    """Whether its class had it from a base in the same file. To name it would say where the fix goes."""
    old = edit.before.declarations
    bases = {word for other in old if other.name == each.owner for word in words(other.signature)}
    return any(other.name == each.name and other.owner in bases - {each.owner} for other in old)


def new_parameters(tests: TestHalf) -> Iterator[Finding]:
    """With types, any change to a signature can stop a test from compiling. Without, only its parameters."""
    change = tests.change
    keywords = by_text(tests.uses(lambda code: code.captured("keyword")))
    used = by_text(tests.uses(lambda code: code.members + _free_names(code)))
    calls = [call for edit in change.tests for call in edit.after.calls]
    altered = list(_altered(change))
    direct = {name for _, each, old in altered if each.called_as in used for name in _gained(each, old)}
    for edit, each, old in altered:
        gained, use = _gained(each, old), used.get(each.called_as)
        # A keyword may reach a function that the test never names, through `**options`.
        for name in gained:
            if name in keywords and (use or not (name in direct or _PRIVATE.match(each.called_as))):
                evidence = f"The tests pass {quoted(name)}, which the fix adds to {quoted(each.called_as)}."
                told = _line(edit, each, f"{each.name} takes {gained[name]}")
                is_unknown = name not in change.statement_words
                yield _finding(Flag.NEW_PARAMETER, evidence, keywords[name], told, is_unknown)
        names = list(_parameters(each))
        given = max((count for callee, count in calls if callee == each.called_as), default=0)
        is_typed = not (edit.after.grammar and edit.after.grammar.dynamic)
        if use and (is_typed or all(names[:given] != list(_parameters(other))[:given] for other in old)):
            is_longer = all(len(each.parameters or ()) != len(other.parameters or ()) for other in old)
            is_unknown = is_longer and change.statement_words.isdisjoint(words(" ".join(gained.values())))
            evidence = f"The tests use {quoted(each.signature)}, which had other parameters."
            yield _finding(Flag.NEW_PARAMETER, evidence, use, _line(edit, each, each.signature), is_unknown)


def _altered(change: Change) -> Iterator[tuple[Edit, Declaration, list[Declaration]]]:
    declared = list(_declared(change))
    old_owners = {(edit.path, each.name) for edit, each, old in declared if old}
    for edit, each, old in declared:
        if old and all(each.signature != other.signature for other in old):
            yield edit, each, old
        elif not old and "constructor" in each.kinds and (edit.path, each.owner) in old_owners:
            yield edit, each, [each._replace(parameters=())]


def unmentioned_changes(tests: TestHalf) -> Iterator[Finding]:
    """The tests try a function of the fix that the statement never speaks of.

    That is a demand if it is private, or if the statement points at another function beside it.
    """
    change, functions = tests.change, changed_functions(tests.change)
    said, used = topic_words(change.statement), by_text(tests.uses(lambda code: code.members))
    named = {path: name for name, path in functions.items() if set() < topic_words(name) <= said}
    for name in sorted(functions.keys() - change.statement_words):
        path, unsaid = functions[name], topic_words(name) - said
        # A private or special function is tried through a public name, or has a test that is named after it.
        public = (
            use for text, use in used.items() if unsaid & topic_words(text) and name.endswith(f"_{text}")
        )
        own_tests = (
            Use(name, test.edit.path, test.line, test.is_graded)
            for test in tests.changed
            if test.is_new and test.is_target and set() < unsaid <= topic_words(test.case.name)
        )
        use = (used.get(name) if unsaid else None) or next(public, None) or next(own_tests, None)
        if use and path in named:
            evidence = f"The statement is about {quoted(named[path])}, but the tests also try {quoted(name)}."
        elif use and name in used and _PRIVATE.match(name):
            evidence = f"The tests call the private {quoted(name)}, so a fix in any other place fails."
        else:
            continue
        yield _finding(Flag.UNMENTIONED_CHANGE, evidence, use, f"{path}: {use.text}", True)


def changed_functions(change: Change) -> dict[str, str]:
    """The paths of the functions that the fix adds or edits, by their names."""
    found = {}
    for edit in change.fix:
        for code in (code for code in (edit.before, edit.after) if code.changed):
            lines = {line for _, line in code.names}
            functions = [each for each in code.declarations if each.parameters is not None]
            for each in functions:
                is_reached = not each.kinds & {"local", "private", "constructor"}
                if is_reached and not lines.isdisjoint(range(each.line, each.last_line + 1)):
                    found[each.name] = edit.path
            # A hunk starts in the middle of the function that its heading names.
            heading = re.match(r"(?!class\b).*?(\w+)\(", code.heading)
            if heading and lines and all(min(lines) < each.line - 1 for each in functions):
                found[heading[1]] = edit.path
    return found


def _undeclared(tests: TestHalf, told: set[str]) -> Iterator[Finding]:
    """Options, properties and modules, which need no declaration."""
    change = tests.change
    passed = by_text(tests.uses(lambda code: code.captured("key") + code.captured("keyword")))
    read = by_text(tests.uses(lambda code: code.attributes))
    mentioned = by_text(tests.uses(lambda code: code.names + _quoted_words(code)))
    patched = by_text(tests.uses(_patched_names))
    found: dict[str, tuple[Use, str]] = {}
    for edit in change.fix:
        code = edit.after
        for each in code.declarations:
            if "private" in each.kinds and each.name in patched:
                found.setdefault(each.name, (patched[each.name], _line(edit, each, each.signature)))
        parameters = {name for each in code.declarations for name in _parameters(each)}
        keys = {name for name, _ in code.captured("key")}
        options = {name for name, _ in set(code.names) - set(code.captured("keyword"))} - parameters
        for name in sorted((options & passed.keys() | keys & read.keys()) - told):
            found.setdefault(name, (passed.get(name) or read[name], f"{edit.path}: the option or key {name}"))
        if code.is_code and not code.grammar:
            bound = re.findall(r"(\w+)\s*[(=]", " ".join(text for text, _ in code.changed_lines))
            for name in sorted((mentioned.keys() & bound) - told):
                found.setdefault(name, (mentioned[name], f"{edit.path}: {name}"))
        declares = told.intersection(each.name for each in code.declarations)
        if edit.is_new and not declares and (use := mentioned.get(_module(edit.path))):
            found.setdefault(use.text, (use, f"{edit.path}: a new file"))
    for word, path in change.words_in_targets.items():
        if word not in told:
            evidence = f"A test's id holds {quoted(word)}, which the fix chose."
            yield _finding(Flag.NEW_NAME, evidence, Use(word, "", 0, True), f"{path}: {word}", True)
    for name in sorted(change.new_among(found)):
        use, line = found[name]
        evidence = f"The tests use {quoted(name)}, which only the fix has."
        yield _finding(Flag.NEW_NAME, evidence, use, line, name not in change.statement_words)


def _shared(tests: TestHalf, told: set[str]) -> Iterator[Finding]:
    """A hunk may lack the head of a declaration. A compound name that both patches bring in stands for it."""
    change = tests.change
    in_fix = {
        name: edit.path for edit in change.fix for name, _ in edit.after.names if "_" in name.strip("_")
    }
    used = by_text(tests.uses(lambda code: code.attributes + code.captured("keyword") + _patched_names(code)))
    for name in sorted(change.new_among(used.keys() & in_fix.keys()) - told - change.statement_words):
        evidence = f"The tests depend on {quoted(name)}, which the fix is the first here to use."
        found = _finding(Flag.NEW_NAME, evidence, used[name], f"{in_fix[name]}: {name}", True)
        # One that the fix only reads or passes on is most likely declared in a file that the row lacks.
        lines = (text for edit in change.fix for text, _ in edit.after.changed_lines)
        binding = re.compile(rf"(\w+\.)?{name}(: [^=]+)? ?=[^=]")
        yield found._replace(unfair=any(map(binding.match, lines)))


def _declared(change: Change) -> Iterator[tuple[Edit, Declaration, list[Declaration]]]:
    """What a test could reach in the fixed files, each with those that had its name before."""
    old: dict[tuple[str, str, str], list[Declaration]] = defaultdict(list)
    for edit in change.fix:
        for each in edit.before.declarations:
            if "local" not in each.kinds:
                old[edit.path, each.owner if change.is_whole else "", each.name].append(each)
    for edit in change.fix:
        imported = {each.name for each in edit.after.declarations if "import" in each.kinds}
        # An import that the file has a use for is not there to be passed on.
        mentions = Counter(re.findall(r"""(?<![.'"\w])\w+""", edit.after.text) if imported else ())
        consumed = {name for name in imported if mentions[name] > 1}
        for each in edit.after.declarations:
            is_hidden = each.kinds & {"local", "private"} or (
                "import" in each.kinds and each.name in consumed
            )
            if not is_hidden and (change.is_whole or "import" not in each.kinds):
                yield edit, each, old[edit.path, each.owner if change.is_whole else "", each.name]


def _finding(flag: Flag, evidence: str, use: Use, told: str, is_unknown: bool) -> Finding:
    told = told if use.needed else ""
    unfair = is_unknown and use.needed
    return Finding(flag, evidence, use.path, use.line or None, use.text, told, unfair, flagged=is_unknown)


def _line(edit: Edit, each: Declaration, text: str) -> str:
    return f"{edit.path}, in {each.owner}: {text}" if each.owner else f"{edit.path}: {text}"


def _free_names(code: Code) -> list[Occurrence]:
    return [each for each in code.names if each.text not in code.own_names]


def _patched_names(code: Code) -> list[Occurrence]:
    dotted = (each for each in code.strings if _DOTTED.fullmatch(each.text))
    reflective = {line for text, line in code.changed_lines if _REFLECTION.search(text)}
    return [
        *(Occurrence(name, line) for text, line in dotted for name in words(text)[1:]),
        *(each for each in code.strings if each.line in reflective and each.text.isidentifier()),
    ]


def _quoted_words(code: Code) -> list[Occurrence]:
    """Of paths, as in an import."""
    paths = (re.findall(r"""["'<][\w./@-]*/([\w-]+)[\w.]*["'>]""", text) for text, _ in code.changed_lines)
    lines = (line for _, line in code.changed_lines)
    return [Occurrence(name, line) for found, line in zip(paths, lines, strict=True) for name in found]


def _module(path: str) -> str:
    """The name by which a file is imported. A package's main file goes by its folder's."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in ("__init__", "index", "mod") else name


def _parameters(each: Declaration) -> dict[str, str]:
    """By the word that each starts with, which is its name where a language has keywords."""
    named = {next(iter(words(parameter)), ""): parameter for parameter in each.parameters or ()}
    return {name: parameter for name, parameter in named.items() if name and name not in _RECEIVERS}


def _gained(each: Declaration, old: list[Declaration]) -> dict[str, str]:
    had = {name for other in old for name in _parameters(other)}
    return {name: parameter for name, parameter in _parameters(each).items() if name not in had}
