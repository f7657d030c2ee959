"""Derives a kind's CustomResourceDefinition from its dataclasses and their docstrings."""

import ast
import inspect
import itertools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from .codec import Unread, choices, encode, is_record, is_union, members, unaliased

_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
_INT_OR_STRING = {"x-kubernetes-int-or-string": True}
_SCALARS: dict[Any, dict[str, Any]] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    datetime: {"type": "string", "format": "date-time"},
    timedelta: _INT_OR_STRING,
    Any: _ANYTHING,
    object: _ANYTHING,
    Unread: {"type": "object"} | _ANYTHING,
}


class Schema:
    """Adds OpenAPI keys to a field's schema, for the API server to check: `Annotated[int, Schema(minimum=0)]`."""

    def __init__(self, **keys: object) -> None:
        self.keys = keys


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    json_path: str
    type: Literal["string", "integer", "number", "boolean", "date"] = "string"


@dataclass(frozen=True, kw_only=True)
class Crd:
    """What a definition needs besides the kind and its types. It always has a status subresource."""

    plural: str
    namespaced: bool = False
    short_names: Sequence[str] = ()
    columns: Sequence[Column] = ()
    """They come before the age."""
    also_serves: Sequence[str] = ()
    """Other versions with the same schema. Objects are stored in the kind's own."""

    def definition(self, api_version: str, kind: str, spec: Any, status: Any) -> dict[str, Any]:
        group, _, stored = api_version.partition("/")
        properties = {"spec": structural(spec), "status": structural(status)}
        versions = [
            {
                "name": version,
                "served": True,
                "storage": version == stored,
                "subresources": {"status": {}},
                "additionalPrinterColumns": encode(
                    [*self.columns, Column("Age", ".metadata.creationTimestamp", "date")]
                ),
                "schema": {"openAPIV3Schema": {"type": "object", "required": ["spec"], "properties": properties}},
            }
            for version in [*self.also_serves, stored]
        ]
        names = {"kind": kind, "plural": self.plural, "singular": kind.lower()}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{self.plural}.{group}"},
            "spec": {
                "group": group,
                "names": names | ({"shortNames": list(self.short_names)} if self.short_names else {}),
                "scope": "Namespaced" if self.namespaced else "Cluster",
                "versions": versions,
            },
        }


def structural(hint: Any, within: tuple[Any, ...] = ()) -> dict[str, Any]:
    """A type's schema in the subset that Kubernetes takes: one type for each value, and no alternatives.

    It has no defaults. They are the plugin's to apply, so that it behaves alike on a definition from elsewhere.
    """
    hint = unaliased(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in _SCALARS:
        return dict(_SCALARS[hint])
    if origin is Annotated:
        added = {key: value for note in arguments if isinstance(note, Schema) for key, value in note.keys.items()}
        return structural(arguments[0], within) | encode(added)  # type: ignore[no-any-return]
    if is_union(hint):
        return _either([structural(choice, within) for choice in arguments if choice is not NoneType])
    if values := encode(choices(hint)):
        return _either([_SCALARS[type(value)] | {"enum": [value]} for value in values if value is not None])
    if origin is list:
        return {"type": "array", "items": structural(arguments[0] if arguments else Any, within)}
    if origin is dict:
        item = structural(arguments[1] if arguments else Any, within)
        return {"type": "object"} | (_ANYTHING if item == _ANYTHING else {"additionalProperties": item})
    if is_record(hint):
        return _record(hint, within)
    raise TypeError(f"{hint} cannot be part of a CRD")


def _either(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    types = {schema.get("type") for schema in schemas}
    if len(schemas) == 1:
        return schemas[0]
    if len(types) == 1 and all("enum" in schema for schema in schemas):
        return {"type": types.pop(), "enum": [value for schema in schemas for value in schema["enum"]]}
    return dict(_INT_OR_STRING if types == {"integer", "string"} else _ANYTHING)


def _record(hint: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    record = get_origin(hint) or hint
    if hint in within:
        raise TypeError(f"{record.__name__} contains itself, which a CRD cannot say; use dict[str, Any] there")
    described = {name: text for base in reversed(record.__mro__) for name, text in _docstrings(base).items()}
    properties, required = {}, []
    for member in members(hint):
        properties[member.key] = structural(member.hint, (*within, hint))
        if member.field.name in described:
            properties[member.key]["description"] = described[member.field.name]
        if member.is_required and NoneType not in get_args(member.hint):
            required.append(member.key)
    schema = {"type": "object", "description": _docstrings(record).get(""), "properties": properties}
    return {key: value for key, value in (schema | {"required": required}).items() if value}


@cache
def _docstrings(record: type) -> dict[str, str]:
    """The string that follows each field, which only the source has, and the class's own under the empty name."""
    try:
        # A class within a function is indented, and its docstrings may not be, so it is parsed within a block.
        source = inspect.getsource(record) if record.__module__ not in sys.stdlib_module_names else ""
    except (OSError, TypeError):
        return {}
    tree = ast.parse(f"if True:\n{source}" if source[:1].isspace() else source)
    definition = next((node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)), None)
    if definition is None:
        return {}
    found = {"": ast.get_docstring(definition) or ""}
    for statement, following in itertools.pairwise(definition.body):
        match statement, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found
