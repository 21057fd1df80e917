"""How each language's syntax tree declares names.

A place in a tree is written `parent.field`, or `parent` for a child that has no field.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal
from urllib.parse import unquote

from tenon.workspace.readers.definitions import GRAMMARS

_FOLDER_MODULES = ("__init__", "index", "mod", "lib")


@dataclass(frozen=True)
class Language:
    grammars: frozenset[str]
    scopes: frozenset[str]  # nodes whose declarations are not seen outside
    classes: frozenset[str]  # nodes whose declarations are members
    definitions: frozenset[str]  # places that name a function or a type
    variables: frozenset[str]  # places that declare a variable
    patterns: frozenset[str]  # places that pass a declaration on to a part
    members: frozenset[str]  # places that name a member of something else
    labels: frozenset[str]  # places whose name is neither, such as a keyword argument's
    imports: frozenset[str] = frozenset()
    # A local variable exists only below its declaration.
    declares_in_order: bool = True
    # A field and a method may have the same name.
    separates_methods: bool = False
    # These files see each other's top-level names without an import.
    shares_names_in: Literal["file", "folder", "project"] = "file"

    @property
    def suffixes(self) -> list[str]:
        return [suffix for suffix, grammar in GRAMMARS.items() if grammar.package in self.grammars]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMPREHENSIONS = _words("list_comprehension set_comprehension dictionary_comprehension generator_expression")
SCRIPT_FUNCTIONS = _words(
    """function_declaration function_expression generator_function generator_function_declaration
    arrow_function method_definition"""
)

PYTHON = Language(
    grammars=_words("python"),
    scopes=_words("function_definition lambda class_definition") | COMPREHENSIONS,
    classes=_words("class_definition"),
    definitions=_words("function_definition.name class_definition.name"),
    variables=_words(
        """parameters lambda_parameters default_parameter.name typed_default_parameter.name typed_parameter
        assignment.left augmented_assignment.left for_statement.left for_in_clause.left named_expression.name
        as_pattern_target as_pattern.alias aliased_import.alias import_from_statement.name
        import_statement.name case_pattern keyword_pattern splat_pattern"""
    ),
    patterns=_words(
        """pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern tuple
        dotted_name"""
    ),
    members=_words("attribute.attribute"),
    labels=_words("keyword_argument.name"),
    imports=_words("import_from_statement import_statement"),
    declares_in_order=False,
)
SCRIPT = Language(
    grammars=_words("javascript typescript"),
    scopes=SCRIPT_FUNCTIONS
    | _words(
        """statement_block for_statement for_in_statement catch_clause switch_body class_declaration
        function_signature method_signature abstract_method_signature function_type interface_declaration
        type_alias_declaration call_signature construct_signature constructor_type index_signature"""
    ),
    classes=_words(
        "class_declaration abstract_class_declaration class interface_declaration enum_declaration"
    ),
    definitions=_words(
        """function_declaration.name generator_function_declaration.name function_signature.name
        class_declaration.name abstract_class_declaration.name interface_declaration.name
        type_alias_declaration.name enum_declaration.name method_definition.name method_signature.name
        abstract_method_signature.name public_field_definition.name field_definition.property
        property_signature.name enum_body.name enum_assignment.name"""
    ),
    variables=_words(
        """variable_declarator.name formal_parameters required_parameter.pattern optional_parameter.pattern
        arrow_function.parameter catch_clause.parameter for_in_statement.left function_expression.name
        import_clause namespace_import import_specifier.name import_specifier.alias type_parameter.name
        index_signature.name"""
    ),
    patterns=_words(
        """object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left
        object_assignment_pattern.left"""
    ),
    members=_words("member_expression.property nested_type_identifier.name"),
    labels=_words("pair.key pair_pattern.key jsx_attribute export_specifier.alias"),
    imports=_words("import_statement"),
    declares_in_order=False,
)
GO = Language(
    grammars=_words("go"),
    scopes=_words(
        """function_declaration method_declaration func_literal function_type method_elem block if_statement
        for_statement expression_switch_statement type_switch_statement expression_case type_case default_case
        communication_case"""
    ),
    classes=_words("type_spec method_declaration"),
    definitions=_words(
        """function_declaration.name method_declaration.name type_spec.name type_alias.name
        field_declaration.name method_elem.name"""
    ),
    variables=_words(
        """parameter_declaration.name variadic_parameter_declaration.name short_var_declaration.left
        var_spec.name const_spec.name range_clause.left type_switch_statement.alias receive_statement.left
        import_spec.name"""
    ),
    patterns=_words("expression_list"),
    members=_words("selector_expression.field qualified_type.name"),
    labels=_words("package_clause"),
    shares_names_in="folder",
)
RUST = Language(
    grammars=_words("rust"),
    scopes=_words(
        """function_item function_signature_item closure_expression block for_expression if_expression
        while_expression match_arm impl_item trait_item mod_item"""
    ),
    classes=_words("impl_item trait_item struct_item enum_item"),
    definitions=_words(
        """function_item.name function_signature_item.name struct_item.name enum_item.name trait_item.name
        type_item.name const_item.name static_item.name mod_item.name field_declaration.name
        enum_variant.name use_as_clause.alias"""
    ),
    variables=_words(
        """parameter.pattern closure_parameters let_declaration.pattern let_condition.pattern
        for_expression.pattern match_pattern"""
    ),
    patterns=_words(
        """tuple_pattern tuple_struct_pattern struct_pattern field_pattern.name field_pattern.pattern
        slice_pattern ref_pattern mut_pattern reference_pattern captured_pattern or_pattern"""
    ),
    members=_words("field_expression.field scoped_identifier.name scoped_type_identifier.name"),
    labels=_words("lifetime label"),
    imports=_words("use_declaration"),
    separates_methods=True,
)
JAVA = Language(
    grammars=_words("java"),
    scopes=_words(
        """class_body enum_body interface_body record_declaration method_declaration constructor_declaration
        lambda_expression block for_statement enhanced_for_statement catch_clause switch_block
        try_with_resources_statement"""
    ),
    classes=_words("class_declaration enum_declaration interface_declaration record_declaration"),
    definitions=_words(
        """class_declaration.name enum_declaration.name interface_declaration.name record_declaration.name
        method_declaration.name enum_constant.name"""
    ),
    variables=_words(
        """variable_declarator.name formal_parameter.name catch_formal_parameter.name resource.name
        enhanced_for_statement.name lambda_expression.parameters inferred_parameters
        instanceof_expression.name"""
    ),
    patterns=_words(""),
    members=_words("field_access.field method_invocation.name"),
    labels=_words("element_value_pair.key scoped_identifier.name scoped_identifier.scope"),
    imports=_words("import_declaration"),
    separates_methods=True,
    shares_names_in="folder",
)
C_SHARP = Language(
    grammars=_words("c_sharp"),
    scopes=_words(
        """class_declaration struct_declaration interface_declaration record_declaration method_declaration
        constructor_declaration local_function_statement lambda_expression block for_statement
        foreach_statement catch_clause using_statement"""
    ),
    classes=_words(
        "class_declaration struct_declaration interface_declaration record_declaration enum_declaration"
    ),
    definitions=_words(
        """class_declaration.name struct_declaration.name interface_declaration.name record_declaration.name
        enum_declaration.name method_declaration.name property_declaration.name
        local_function_statement.name"""
    ),
    variables=_words(
        """variable_declarator.name parameter.name foreach_statement.left catch_declaration.name
        lambda_expression.parameters declaration_expression.name declaration_pattern.name"""
    ),
    patterns=_words("tuple_pattern.name"),
    members=_words("member_access_expression.name member_binding_expression.name qualified_name.name"),
    labels=_words("argument.name"),
    shares_names_in="project",
)
C = Language(
    grammars=_words("c cpp"),
    scopes=_words(
        """function_definition compound_statement for_statement for_range_loop if_statement while_statement
        lambda_expression catch_clause field_declaration_list preproc_function_def"""
    ),
    classes=_words("class_specifier struct_specifier union_specifier"),
    definitions=_words(
        """function_definition.declarator field_declaration.declarator type_definition.declarator
        class_specifier.name enumerator.name preproc_def.name preproc_function_def.name
        alias_declaration.name"""
    ),
    variables=_words(
        """declaration.declarator parameter_declaration.declarator optional_parameter_declaration.declarator
        for_range_loop.declarator preproc_params"""
    ),
    patterns=_words(
        """init_declarator.declarator pointer_declarator.declarator array_declarator.declarator
        function_declarator.declarator reference_declarator parenthesized_declarator
        structured_binding_declarator"""
    ),
    members=_words("field_expression.field qualified_identifier.name field_designator"),
    labels=_words(""),
    shares_names_in="project",
)

_BY_SUFFIX = {
    suffix: language
    for language in (PYTHON, SCRIPT, GO, RUST, JAVA, C_SHARP, C)
    for suffix in language.suffixes
}


def path_of(buffer: str) -> PurePosixPath:
    """Return a buffer's URI as a path, which serves to compare names and folders, and not to read it."""
    return PurePosixPath(unquote(buffer))


def language_of(buffer: str) -> Language | None:
    return _BY_SUFFIX.get(path_of(buffer).suffix)


def module_name(buffer: str) -> str:
    """Return the name by which other files import this one."""
    path = path_of(buffer)
    stem = path.name.partition(".")[0]
    return path.parent.name if stem in _FOLDER_MODULES or path.suffix == ".go" else stem
