"""Turns JSON into dataclasses and back, by their type hints. A field `pod_label` has the key `podLabel`."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass
from datetime import datetime, timedelta
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from .errors import Error
from .times import format_duration, format_time, parse_duration, parse_time

T = TypeVar("T")

OMIT_DEFAULT = {"phasegate": "omit-default"}
"""Metadata of a field that is not written while it is empty."""
ABSENT_IS_EMPTY = {"phasegate": "absent-is-empty"}
"""Metadata of a field that is read from `{}` if its key is absent."""
NOT_IN_JSON = {"phasegate": "not-in-json"}
"""Metadata of a field that is neither read nor written."""


@dataclass(frozen=True)
class Key:
    """Names a field's JSON key where camelCase would not: `pod_ip: Annotated[str, Key("podIP")]`."""

    name: str


@dataclass(frozen=True)
class Fallback:
    """In `Annotated`: the value that stands for any which does not fit the type."""

    value: object


@dataclass(frozen=True)
class Unread:
    """A spec or status that the plugin does not look at."""


@dataclass(frozen=True)
class Member:
    """A dataclass's field as JSON has it."""

    field: dataclasses.Field[Any]
    key: str
    hint: Any

    @property
    def is_required(self) -> bool:
        return self.field.default is MISSING and self.field.default_factory is MISSING


class _Mismatch(Exception):
    """A value does not fit its type. The path grows as the exception rises, so values that fit pay nothing for it."""

    path = ""


_Decoder = Callable[[Any], Any]


def decode(as_type: type[T], value: object, what: str = "the value", *, strict: bool = False) -> T:
    """Reads parsed JSON as a type, or raises an `Error` that names the field. `strict` refuses unknown keys."""
    try:
        return cast(T, decoder(cast(Any, as_type), strict)(value))
    except _Mismatch as mismatch:
        place = f"{mismatch.path.removeprefix('.')}: " if mismatch.path else ""
        raise Error(f"cannot read {what}: {place}{mismatch}") from None


def encode(value: object) -> Any:
    """Gives what `json.dumps` takes. A dataclass's `None` is left out; a dict's stays, as a merge patch needs it."""
    match value:
        case Enum():
            return encode(value.value)
        case None | str() | int() | float():
            return value
        case datetime():
            return format_time(value)
        case timedelta():
            return format_duration(value)
        case Mapping():
            return {encode(key): encode(item) for key, item in value.items()}
        case list() | tuple():
            return [encode(item) for item in value]
    if not dataclasses.is_dataclass(type(value)):
        raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
    keys = {}
    for member in members(cast(Any, type(value))):
        item = encode(getattr(value, member.field.name))
        if item is not None and (item or member.field.metadata != OMIT_DEFAULT):
            keys[member.key] = item
    wrapper = getattr(value, "json_wrapper", None)
    return {wrapper: keys} if wrapper else keys


def blank(hint: Any) -> Any:
    """The emptiest value of a type. A dataclass has its defaults, and is made without its own checks."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return blank(arguments[0])
    if not is_record(hint):
        return origin() if origin in (str, int, float, bool, list, dict, timedelta) else None
    record = object.__new__(origin)
    for member in members(hint):
        field = member.field
        value = field.default if field.default_factory is MISSING else field.default_factory()
        object.__setattr__(record, field.name, blank(member.hint) if value is MISSING else value)
    return record


def is_record(hint: Any) -> bool:
    origin = get_origin(hint) or hint
    return isinstance(origin, type) and dataclasses.is_dataclass(origin)


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType)


def choices(hint: Any) -> list[Any]:
    """The values of a `Literal` or an `Enum`; empty for any other type."""
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return list(hint) if isinstance(hint, type) and issubclass(hint, Enum) else []


def unaliased(hint: Any) -> Any:
    """What a `NewType` or a `type` statement stands for."""
    target = getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None)
    return hint if target is None else unaliased(target)


@cache
def members(hint: Any) -> tuple[Member, ...]:
    """The fields of a dataclass, with the arguments of a generic one filled in."""
    record = get_origin(hint) or hint
    hints, variables = get_type_hints(record, include_extras=True), _variables(hint)
    found = []
    for field in dataclasses.fields(record):
        if field.metadata != NOT_IN_JSON:
            first, *rest = field.name.split("_")
            named = [note.name for note in getattr(hints[field.name], "__metadata__", ()) if isinstance(note, Key)]
            key = named[0] if named else first + "".join(word.capitalize() for word in rest)
            found.append(Member(field, key, _substitute(hints[field.name], variables)))
    return tuple(found)


def type_argument(hint: Any, variable: object) -> Any:
    """What a class, or one of its bases, has put in place of a type variable; `None` if nothing."""
    return _variables(hint).get(variable)


def _variables(hint: Any) -> dict[Any, Any]:
    origin = get_origin(hint) or hint
    variables = dict(zip(getattr(origin, "__parameters__", ()), get_args(hint), strict=False))
    for base in vars(origin).get("__orig_bases__", origin.__bases__):
        inherited = {name: _substitute(value, variables) for name, value in _variables(base).items()}
        variables = inherited | variables
    return variables


def _substitute(hint: Any, variables: dict[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return variables.get(hint, Any)
    parameters = getattr(hint, "__parameters__", ()) if get_origin(hint) else ()
    return hint[tuple(variables.get(parameter, Any) for parameter in parameters)] if parameters else hint


@cache
def decoder(hint: Any, strict: bool) -> _Decoder:
    """A function that reads one type. A build makes those of the plugin's types ahead, so that no call has to."""
    hint = unaliased(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, object):
        return lambda value: value
    if hint is Unread:
        return lambda _: Unread()
    if hint in _SCALARS:
        return _SCALARS[hint]
    if origin is Annotated:
        inner = decoder(arguments[0], strict)
        fallbacks = [note.value for note in arguments[1:] if isinstance(note, Fallback)]
        return _first_of([inner, lambda _: fallbacks[0]]) if fallbacks else inner
    if is_union(hint):
        present = _first_of([decoder(choice, strict) for choice in arguments if choice is not NoneType])
        return (lambda value: None if value is None else present(value)) if NoneType in arguments else present
    if choices(hint):
        return _one_of(choices(hint))
    if origin is list:
        return _list_of(decoder(arguments[0] if arguments else Any, strict))
    if origin is dict and arguments[:1] in ((), (str,)):
        return _dict_of(decoder(arguments[1] if arguments else Any, strict))
    if is_record(hint):
        return _record(hint, strict)
    raise TypeError(f"{hint} has no JSON form; use a dataclass, list, dict with str keys, Literal, Enum or scalar")


def _expected(what: str, value: object) -> _Mismatch:
    # Only the kind of value is named, since the value itself may be a secret.
    found = {dict: "an object", list: "a list", str: "a string", bool: "a boolean", NoneType: "null"}
    return _Mismatch(f"expected {what}, not {found.get(type(value), 'a number')}")


def _scalar(what: str, types: tuple[type, ...], convert: _Decoder = lambda value: value) -> _Decoder:
    def read(value: Any) -> Any:
        if type(value) not in types:
            raise _expected(what, value)
        try:
            return convert(value)
        except (ValueError, OverflowError) as error:
            raise _Mismatch(error) from None

    return read


_SCALARS: dict[Any, _Decoder] = {
    str: _scalar("a string", (str,)),
    bool: _scalar("true or false", (bool,)),
    int: _scalar("a whole number", (int,)),
    float: _scalar("a number", (int, float)),
    datetime: _scalar("a time", (str,), parse_time),
    timedelta: _scalar("a duration", (str, int), lambda value: parse_duration(str(value))),
}


def _first_of(decoders: list[_Decoder]) -> _Decoder:
    def read(value: Any) -> Any:
        problems = []
        for attempt in decoders:
            try:
                return attempt(value)
            except _Mismatch as mismatch:
                problems.append(f"{mismatch.path.removeprefix('.')}: {mismatch}".removeprefix(": "))
        raise _Mismatch("; or ".join(problems))

    return decoders[0] if len(decoders) == 1 else read


def _one_of(values: list[Any]) -> _Decoder:
    written = [(encode(value), value) for value in values]

    def read(found: Any) -> Any:
        for text, value in written:
            if text == found and type(text) is type(found):
                return value
        raise _Mismatch(f"expected one of {', '.join(json.dumps(text) for text, _ in written)}")

    return read


def _within(step: str | int, read: _Decoder, value: Any) -> Any:
    try:
        return read(value)
    except _Mismatch as mismatch:
        mismatch.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + mismatch.path
        raise


def _list_of(read_item: _Decoder) -> _Decoder:
    def read(value: Any) -> Any:
        if not isinstance(value, list):
            raise _expected("a list", value)
        return [_within(index, read_item, item) for index, item in enumerate(value)]

    return read


def _dict_of(read_item: _Decoder) -> _Decoder:
    def read(value: Any) -> Any:
        if not isinstance(value, dict):
            raise _expected("an object", value)
        return {key: _within(key, read_item, item) for key, item in value.items()}

    return read


def _record(hint: Any, strict: bool) -> _Decoder:
    record = get_origin(hint) or hint
    wrapper = getattr(record, "json_wrapper", None)
    keys = [member.key for member in members(hint)]

    def read(value: Any) -> Any:
        if wrapper and isinstance(value, dict):
            value = value.get(wrapper)
        if not isinstance(value, dict):
            raise _expected("an object", value)
        if strict and (unknown := [key for key in value if key not in keys]):
            known = f"expected {', '.join(f'`{key}`' for key in keys)}" if keys else "there are no fields"
            raise _Mismatch(f"unknown field `{unknown[0]}`, {known}")
        arguments = {}
        # A field's decoder is looked up late, because a type may contain itself.
        for member, read_item in readers(hint, strict):
            item = value.get(member.key)
            if item is None:
                if member.field.metadata == ABSENT_IS_EMPTY:
                    item = {}
                elif not member.is_required:
                    continue
                elif member.key not in value and NoneType not in get_args(member.hint):
                    raise _Mismatch(f"missing field `{member.key}`")
            item = _within(member.key, read_item, item)
            if member.field.init:
                arguments[member.field.name] = item
        try:
            return record(**arguments)
        except (Error, ValueError) as error:
            raise _Mismatch(error) from None

    return read


@cache
def readers(hint: Any, strict: bool) -> list[tuple[Member, _Decoder]]:
    """Each field of a dataclass with its decoder."""
    return [(member, decoder(member.hint, strict)) for member in members(hint)]


def prepare(hint: Any, strict: bool = False, seen: frozenset[Any] = frozenset()) -> None:
    """Makes the decoders of a type and of all within it, or raises a `TypeError` for one that has no JSON form."""
    hint = unaliased(hint)
    decoder(hint, strict)
    origin, arguments = get_origin(hint), get_args(hint)
    if is_record(hint):
        inner = [] if hint in seen else [member.hint for member, _ in readers(hint, strict)]
    else:
        inner = [] if origin is Literal else list(arguments[:1] if origin is Annotated else arguments)
    for part in inner:
        if part is not NoneType:
            prepare(part, strict, seen | {hint})
