"""What C and C++ declare, and what their tests ask for by name. `assay.audit.code` explains the captures."""

_FUNCTION = """(function_declarator declarator: [(identifier) @name (field_identifier) @name
  (qualified_identifier scope: (_) @owner name: (identifier) @name)] parameters: (_) @parameters)"""
_DECLARATOR = f"[{_FUNCTION} (pointer_declarator {_FUNCTION}) (reference_declarator {_FUNCTION})]"

DECLARATIONS = f"""
(function_definition declarator: {_DECLARATOR} (field_initializer_list)? @body body: (_) @body) @declaration
[(declaration declarator: {_DECLARATOR}) (field_declaration declarator: {_DECLARATOR})] @declaration
[(class_specifier name: (_) @name body: (_) @body) (struct_specifier name: (_) @name body: (_) @body)
  (enum_specifier name: (_) @name body: (_) @body)] @declaration @scope
; A macro before a class's name, such as one that exports it, makes the class parse as a function.
(function_definition type: [(class_specifier) (struct_specifier)] declarator: (identifier) @name
  body: (_) @body) @declaration @scope
[(alias_declaration name: (_) @name) (type_definition declarator: (type_identifier) @name)] @declaration
[(preproc_def name: (_) @name value: (_)? @body) (enumerator name: (_) @name value: (_)? @body)
  (declaration declarator: (init_declarator declarator: (identifier) @name value: (_) @body))
  (declaration declarator: (identifier) @name)
  (field_declaration declarator: [(field_identifier) @name (pointer_declarator (field_identifier) @name)]
    default_value: (_)? @body)] @declaration @variable
(preproc_function_def name: (_) @name parameters: (_) @parameters value: (_)? @body) @declaration
[(function_definition declarator: [(function_declarator) (pointer_declarator) (reference_declarator)])
  (lambda_expression)] @function
(parameter_declaration declarator: (identifier) @local)
(namespace_identifier) @reference
(comment) @comment

((call_expression function: (identifier) @_check
  arguments: (argument_list (_) . [(identifier) @error (qualified_identifier name: (identifier) @error)]))
  (#match? @_check "_THROW(S_AS|_MSG)?$"))
"""
