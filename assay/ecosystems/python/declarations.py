"""What Python code declares, and what its tests ask for by name. `assay.audit.code` explains the captures."""

DECLARATIONS = """
(function_definition name: (_) @name parameters: (_) @parameters body: (_) @body) @declaration @function
((function_definition name: (_) @name) @constructor (#match? @name "^__(init|new)__$"))
((decorated_definition (decorator) @_kind definition: (function_definition
  name: (_) @name parameters: (_) @parameters body: (_) @body)) @declaration
  (#match? @_kind "^@([a-z]*[.])?([a-z]*_?property|staticmethod|classmethod)$"))
(class_definition name: (_) @name body: (_) @body) @declaration @scope
(assignment left: (identifier) @name right: (_)? @body) @declaration @variable
((assignment left: (attribute object: (_) @_self attribute: (_) @name) right: (_)? @body)
  @declaration @variable @member (#eq? @_self "self"))
(import_from_statement name: [(dotted_name . (_) @name .) (aliased_import alias: (_) @name)]) @import
(lambda) @function
(parameters [(identifier) @local (_ . (identifier) @local)])
[(pattern_list (identifier) @local) (as_pattern_target) @local (for_statement left: (identifier) @local)]
(for_in_clause left: (identifier) @local)
[(comment) (expression_statement . (string) .)] @comment

(call function: [(identifier) @callee (attribute attribute: (_) @callee)] arguments: (_) @arguments)
(keyword_argument name: (_) @keyword) @named
((call function: (_) @_check
  arguments: (argument_list . [(identifier) @error (attribute attribute: (_) @error)]))
  (#match? @_check "([rR]aises|[wW]arns)[A-Za-z_]*$"))
((expression_statement (call function: (identifier) @_helper)) @check (#match? @_helper "^_?(assert|check)"))
((expression_statement (assignment left: (identifier) @_kept)) @check
  (#match? @_kept "expect|^want|^(msg|message|exp)$|_(str|msg|repr)$"))
(expression_statement (assignment left: (identifier) @holder
  right: [(string) (concatenated_string) (parenthesized_expression)])) @kept
(except_clause [(identifier) @error (as_pattern . (identifier) @error)])
"""
