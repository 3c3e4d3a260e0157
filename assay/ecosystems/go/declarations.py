"""What Go code declares, and what its tests ask for by name. `assay.audit.code` explains the captures."""

_TYPE = """[(type_alias name: (_) @name) (type_spec name: (_) @name type: [
  (struct_type (field_declaration_list) @body) (interface_type "{" @body) (type_identifier) (qualified_type)
  (function_type) (slice_type) (map_type) (pointer_type) (array_type) (channel_type) (generic_type)])]"""

DECLARATIONS = f"""
(function_declaration name: (_) @name parameters: (_) @parameters body: (_)? @body) @declaration
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name parameters: (_) @parameters body: (_)? @body) @declaration
{_TYPE} @declaration
(type_declaration . {_TYPE} .) @declaration
(type_spec name: (_) @name) @scope
(field_declaration name: (_) @name) @declaration @variable
(method_elem name: (_) @name parameters: (_) @parameters) @declaration
(const_spec name: (identifier) @name value: (_)? @body) @declaration @variable
(var_spec name: (identifier) @name value: (_)? @body) @declaration @variable
[(function_declaration) (method_declaration) (func_literal)] @function
(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
(parameter_declaration name: (_) @local)
(comment) @comment
((function_declaration name: (_) @_example body: (block [(comment) @text (statement_list (comment) @text)]))
  (#match? @_example "^Example"))

((expression_statement (call_expression function: (identifier) @_helper)) @check
  (#match? @_helper "^(assert|check|expect)"))
((short_var_declaration left: (_) @_kept) @check (#match? @_kept "^(expect|want)[A-Za-z0-9]*$"))
((assignment_statement left: (_) @_kept) @check (#match? @_kept "^(expect|want)[A-Za-z0-9]*$"))
((call_expression function: (selector_expression field: (_) @_check)
  arguments: (argument_list (selector_expression field: (_) @error) .)) (#match? @_check "^(Error)?Is$"))
"""
