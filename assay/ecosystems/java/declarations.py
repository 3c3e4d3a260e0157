"""What Java code declares, and what its tests ask for by name. `assay.audit.code` explains the captures."""

DECLARATIONS = """
(method_declaration name: (_) @name parameters: (_) @parameters body: (_)? @body) @declaration @function
(constructor_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @declaration @function
[(class_declaration name: (_) @name body: (_) @body) (interface_declaration name: (_) @name body: (_) @body)
  (enum_declaration name: (_) @name body: (_) @body)
  (annotation_type_declaration name: (_) @name body: (_) @body)] @declaration @scope
(record_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @declaration @scope
(annotation_type_element_declaration name: (_) @name) @declaration
(enum_constant name: (_) @name arguments: (_)? @body) @declaration @variable
[(field_declaration declarator: (variable_declarator name: (_) @name value: (_)? @body))
  (constant_declaration declarator: (variable_declarator name: (_) @name value: (_)? @body))]
  @declaration @variable
(_ (modifiers "private")) @private
(lambda_expression) @function
(local_variable_declaration declarator: (variable_declarator name: (_) @local))
(formal_parameter name: (_) @local)
[(line_comment) (block_comment)] @comment

((method_invocation name: (_) @_check arguments: (argument_list . (class_literal (type_identifier) @error)))
  (#match? @_check "^(assertThrows|expectThrows|assertThatExceptionOfType|isInstanceOf$|expect$)"))
((element_value_pair key: (_) @_key value: (class_literal (type_identifier) @error))
  (#match? @_key "^expected"))
((element_value_pair key: (_) @_key value: (string_literal (string_fragment) @text))
  (#match? @_key "^(expected|message)"))
(catch_type (type_identifier) @error)
"""
