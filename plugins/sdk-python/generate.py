"""Prints the contract's types as dataclasses, from the JSON Schema that its argument names.

It is our own because the types must carry what `phasegate.codec` needs to write them exactly as the host does.
"""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

HEADER = '''# Generated from schemas/contract.schema.json by plugins/sdk-python/generate.sh. DO NOT EDIT.
"""The JSON documents that cross the plugin boundary."""

from __future__ import annotations

import dataclasses
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

from .codec import OMIT_DEFAULT, Fallback
from .times import parse_duration
'''
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
EMPTY_VALUES = {"str": '""', "int": "0", "float": "0.0", "bool": "False"}
LINE_WIDTH = 112


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+", name)]


def docstring(schema: Schema | bool, indent: str = "    ") -> list[str]:
    text = schema.get("description", "") if isinstance(schema, dict) else ""
    # A link in a Rust doc comment leads nowhere here, so only its text stays.
    text = re.sub(r"\[([^\]]+)\]\(crate::\S+\)|\[(`[^\]]+`)\]", lambda link: link[1] or link[2], text)
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return textwrap.wrap(f'"""{text}"""', LINE_WIDTH, initial_indent=indent, subsequent_indent=indent) if text else []


def annotation(schema: Schema | bool) -> str:
    if not isinstance(schema, dict):
        return "Any"
    match schema:
        case {"$ref": "#/$defs/Duration"}:
            return "timedelta"
        case {"$ref": str(reference)}:
            return reference.removeprefix("#/$defs/")
        case {"anyOf": choices}:
            return " | ".join(map(annotation, choices))
        case {"type": list(names)}:
            return " | ".join(annotation(schema | {"type": name}) for name in names)
        case {"type": "string", "format": "date-time"}:
            return "datetime"
        case {"type": "array", "items": items}:
            return f"list[{annotation(items)}]"
        case {"type": "object", "additionalProperties": dict(values)}:
            return f"dict[str, {annotation(values)}]"
        case {"type": str(name)}:
            return SCALARS[name]
    return "Any"


def default(schema: Schema | bool, hint: str) -> str:
    """The default of an optional field. The host leaves out of its JSON those for which the schema states none."""
    stated = schema.get("default") if isinstance(schema, dict) else None
    if hint == "Any" or hint.endswith("| None"):
        return "None"
    if hint == "timedelta":
        return f"dataclasses.field(default=parse_duration({stated!r}))"
    if stated is not None and not isinstance(stated, list | dict):
        return repr(stated)
    metadata = ", metadata=OMIT_DEFAULT" if stated is None else ""
    if hint in EMPTY_VALUES:
        return f"dataclasses.field(default={EMPTY_VALUES[hint]}{metadata})"
    container = hint.partition("[")[0]
    # A class may be defined further down, so it is looked up late.
    factory = container if container != hint else f"lambda: {hint}()"
    return f"dataclasses.field(default_factory={factory}{metadata})"


def record(name: str, schema: Schema, wrapper: str = "") -> str:
    """A dataclass. Only required fields go by position, so that a later version can add others."""
    properties, required = schema.get("properties", {}), schema.get("required", [])
    optional = [key for key in properties if key not in required]
    lines = docstring(schema)
    if wrapper:
        lines.append(f"    json_wrapper: ClassVar[str] = {wrapper!r}")
    for key in required + optional:
        value, attribute = properties[key], "_".join(words(key))
        if optional and key == optional[0]:
            lines.append("    _: KW_ONLY")
        if isinstance(value, dict) and "const" in value:
            tag = repr(value["const"])
            lines.append(f"    {attribute}: Literal[{tag}] = dataclasses.field(default={tag}, init=False)")
        elif key in required:
            lines.append(f"    {attribute}: {annotation(value)}")
        else:
            lines.append(f"    {attribute}: {annotation(value)} = {default(value, annotation(value))}")
        lines += docstring(value)
    return "\n".join(["@dataclass", f"class {name}:", *(lines or ["    pass"])])


def variant(union: str, schema: Schema, shared: Schema) -> tuple[str, str]:
    """The name and the class of one variant, such as `AgentRun` of `Run`."""
    properties = schema["properties"]
    tags = [value["const"] for value in properties.values() if isinstance(value, dict) and "const" in value]
    tag = tags[0] if tags else next(iter(properties))
    name = "".join(word.title() for word in [*words(tag), words(union)[-1]])
    if not tags and "properties" in properties[tag]:
        return name, record(name, {"description": schema.get("description", "")} | properties[tag], wrapper=tag)
    return name, record(name, schema | {"properties": properties | shared})


def alias(name: str, schema: Schema) -> list[str]:
    """A type alias, after the classes of its variants."""
    texts: list[str] = []
    notes: list[str] = []
    classes: dict[str, str] = {}
    for choice in schema.get("oneOf", [schema]):
        if "properties" in choice:
            classes.update([variant(name, choice, schema.get("properties", {}))])
        elif "const" in choice:
            texts.append(choice["const"])
            notes += [f"`{choice['const']}`: {choice['description']}"] if "description" in choice else []
        else:
            texts += choice.get("enum", [])
    members = ([f"Literal{texts!r}"] if texts else []) + list(classes)
    hint = " | ".join(members) or annotation(schema)
    if "Other" in texts:
        hint = f'Annotated[{hint}, Fallback("Other")]'
    description = " ".join([schema.get("description", ""), *notes]).strip()
    return [*classes.values(), "\n".join([f"{name}: TypeAlias = {hint}", *docstring({"description": description}, "")])]


def main() -> None:
    blocks = [HEADER]
    for name, schema in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["$defs"].items():
        if schema.get("type") == "object" and "oneOf" not in schema:
            blocks.append(record(name, schema))
        elif name != "Duration":
            blocks += alias(name, schema)
    print("\n\n\n".join(blocks))


if __name__ == "__main__":
    main()
