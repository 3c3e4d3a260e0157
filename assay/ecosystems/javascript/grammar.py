"""The syntax of JavaScript and TypeScript, with the tests of jest, vitest, mocha and node."""

from dataclasses import replace

from assay.ecosystems.javascript.declarations import DECLARATIONS, TYPED_DECLARATIONS
from assay.syntax import Grammar

_QUERY = r"""
((expression_statement (call_expression function: (_) @_runner
  arguments: (arguments . [(string) (template_string)] @name (_ body: (_) @body)))) @test
  (#match? @_runner "^(test|it|specify)($|\\.(each|concurrent)\\b)"))
((variable_declarator name: (identifier) @name value: (_ body: (statement_block) @body)) @program
  (#match? @name "^test"))
(function_declaration name: (_) @name) @definition
(class_declaration name: (_) @name) @definition
(method_definition name: (_) @name) @definition
[(string) (template_string)] @string
(number) @number
[(identifier) (property_identifier) (shorthand_property_identifier)] @identifier
(template_substitution) @interpolation
[(comment) (import_statement) (expression_statement (string))] @ignored
((call_expression function: (identifier) @_loader) @ignored (#eq? @_loader "require"))
(return_statement) @return
[(arrow_function) (function_expression) (function_declaration) (method_definition)] @function

((expression_statement (call_expression function: (_) @_check)) @assertion
  (#match? @_check "^(t\\.)?(expect|assert)\\b"))
((call_expression function: (_) @_runner
  arguments: (arguments (arrow_function body: (call_expression function: (_) @_check) @assertion)))
  (#match? @_runner "^(test|it|specify)\\b") (#match? @_check "^(t\\.)?(expect|assert)\\b"))
((call_expression function: (member_expression object: (call_expression) property: (_) @_matcher)
  arguments: (arguments . (_) @expected .)) (#match? @_matcher "^to(Be|Equal|StrictEqual)$"))
((call_expression function: (member_expression) @_chain arguments: (arguments . (_) @expected .))
  (#match? @_chain "\\)\\.to(\\.deep)?\\.(equal|eql)$"))
((call_expression function: (member_expression) @_check arguments: (arguments . (_) . (_) @expected))
  (#match? @_check "^(t\\.)?assert\\.(equal|strictEqual|deepEqual|deepStrictEqual)$"))

((call_expression function: (member_expression property: (_) @_each) arguments: (arguments (array (_) @row)))
  (#eq? @_each "each"))
(for_in_statement right: (array [(array) (object)] @row))
(array [(string) (number)] @element)
(binary_expression operator: ["==" "===" "!=" "!=="]) @matched
(switch_case value: (_) @matched)
(pair key: (_) @matched)
"""
_TYPES = """
(interface_declaration name: (_) @name) @definition
(type_alias_declaration name: (_) @name) @definition
(type_annotation) @ignored
"""

_JAVASCRIPT = Grammar(
    suffixes=(".js", ".cjs", ".mjs", ".jsx"),
    loader="tree_sitter_javascript:language",
    query=_QUERY,
    declarations=DECLARATIONS,
    failure="throw new Error();",
    dynamic=True,
    trace=r"^\s+at |^\s*>?\s*\d*\s+\|",
    missing_name=r" is not a (function|constructor)",
    introspection=r"\bError\([^)]*\)\)?\.stack\b|\.callee\b|\bprepareStackTrace\b|\bcurrentTestName\b"
    r"|JEST_WORKER_ID|NODE_TEST_CONTEXT|\benv\.VITEST|\btypeof (jest|expect|describe|vi)\b"
    r"""|\bNODE_ENV *===? *["']test["']""",
)
_TYPESCRIPT = replace(
    _JAVASCRIPT,
    suffixes=(".ts", ".cts", ".mts"),
    loader="tree_sitter_typescript:language_typescript",
    query=_QUERY + _TYPES,
    declarations=TYPED_DECLARATIONS,
    dynamic=False,  # some runners check types first
    failure="if (Date.now()) throw new Error();",
)
GRAMMARS = (
    _JAVASCRIPT,
    _TYPESCRIPT,
    replace(_TYPESCRIPT, suffixes=(".tsx",), loader="tree_sitter_typescript:language_tsx"),
)
