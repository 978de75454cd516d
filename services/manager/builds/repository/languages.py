"""What differs between languages, as data."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Grammar:
    """The names are those of tree-sitter's nodes, with spaces between."""

    loader: str
    functions: str
    classes: str
    # These are functions or classes where their value is one.
    data: str
    # These belong to the definition that they hold, as `export` does.
    wrappers: str
    # How an import starts.
    imports: str
    empty_body: str
    # These can stand only in a class or an object.
    members: str = ""
    # What a member is put in, so that it parses.
    holders: tuple[str, ...] = ("class _ {\n%s\n}",)
    # Without the old body after `empty_body`, imports would be unused or fields unset, which does not compile.
    keeps_body: bool = False
    comment: str = "//"
    logic: str = "&& ||"


_JS = Grammar(
    "tree_sitter_javascript:language",
    "function_declaration generator_function_declaration method_definition",
    "class_declaration abstract_class_declaration interface_declaration enum_declaration",
    "variable_declarator assignment_expression pair field_definition public_field_definition "
    "type_alias_declaration",
    "export_statement expression_statement lexical_declaration variable_declaration",
    r"import\b|(?:const|let|var) [^=]+= require\(",
    "{}",
    "method_definition pair field_definition public_field_definition",
    ("class _ {\n%s\n}", "_ = {\n%s\n}"),
)
_TS = replace(_JS, loader="tree_sitter_typescript:language_typescript", empty_body="{ throw new Error(); }")
GRAMMARS = {
    "python": Grammar(
        "tree_sitter_python:language",
        "function_definition",
        "class_definition",
        "assignment",
        "decorated_definition expression_statement",
        r"(?:import|from) ",
        "pass",
        holders=("class _:\n%s\n",),
        comment="#",
        logic="and or",
    ),
    "javascript": _JS,
    "typescript": _TS,
    "tsx": replace(_TS, loader="tree_sitter_typescript:language_tsx"),
    "java": Grammar(
        "tree_sitter_java:language",
        "method_declaration constructor_declaration compact_constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration",
        "variable_declarator",
        "field_declaration constant_declaration local_variable_declaration enum_body_declarations",
        r"(?:import|package) ",
        " if (true) throw new Error();",
        "method_declaration constructor_declaration variable_declarator",
        keeps_body=True,
    ),
    "go": Grammar(
        "tree_sitter_go:language",
        "function_declaration method_declaration",
        "type_spec",
        "const_spec var_spec",
        "type_declaration const_declaration var_declaration var_spec_list",
        r"(?:import|package)\b",
        ' panic("emptied");',
        keeps_body=True,
    ),
    "rust": Grammar(
        "tree_sitter_rust:language",
        "function_item",
        "struct_item enum_item trait_item impl_item mod_item",
        "const_item static_item type_item",
        "",
        r"(?:pub )?use |extern crate ",
        " if true { panic!() }",
        keeps_body=True,
    ),
}
_SPELLINGS = {
    "python": "py pyi python3",
    "javascript": "js mjs cjs jsx node",
    "typescript": "ts mts cts",
    "go": "golang",
    "rust": "rs",
    "sh": "bash shell zsh console cmd",
    "markdown": "md mdx",
    "html": "htm",
    "yaml": "yml",
    "text": "txt plaintext plain",
}
_TAGS = {other: tag for tag, others in _SPELLINGS.items() for other in others.split()}
_KNOWN = {*GRAMMARS, *_SPELLINGS, "css", "json", "toml", "csv", "output"} - {"text"}
_ALIKE = {"javascript", "typescript", "tsx"}
_JAVA_TYPE = re.compile(r"(?m)^(public )?(?:final |abstract )?(?:class|interface|enum|record) (\w+)")


def fence_tag(path: str) -> str:
    suffix = PurePosixPath(path).suffix[1:].lower()
    return _TAGS.get(suffix, suffix)


def is_prose(path: str) -> bool:
    return fence_tag(path) in ("markdown", "rst", "adoc", "text")


def is_tag_of(tag: str, path: str) -> bool:
    both = {_TAGS.get(tag, tag), fence_tag(path)}
    return bool(tag) and (len(both) == 1 or both <= _ALIKE)


def suits(tag: str, path: str) -> bool:
    """Whether a block with this tag could be the file's text."""
    tag = _TAGS.get(tag, tag)
    return tag in ("", "text") or is_tag_of(tag, path) or not {tag, fence_tag(path)} & _KNOWN


def implied_name(tag: str, code: str) -> str | None:
    """Where the language fixes a file's name."""
    types = _JAVA_TYPE.findall(code) if tag == "java" else []
    return f"{max(types, key=lambda found: found[0])[1]}.java" if types else None
