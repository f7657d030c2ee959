"""Label selectors, read and matched as the API server would."""

import re
from collections.abc import Mapping

from .contract import LabelSelector, Requirement
from .errors import Error

_NAME = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[A-Za-z0-9](?:[\w.-]{{0,251}}[A-Za-z0-9])?/)?{_NAME}"
_TERM = re.compile(
    rf"!\s*(?P<absent>{_KEY})"
    rf"|(?P<key>{_KEY})(?:\s*(?P<sign>==|=|!=)(?P<value>[^,]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?",
    re.ASCII,
)
_VALUE = re.compile(f"(?:{_NAME})?", re.ASCII)
_COMMA_OUTSIDE_LIST = re.compile(r",(?![^()]*\))")


def parse_selector(text: str) -> LabelSelector:
    """Reads a selector as kubectl takes it, such as `tier in (web,db),!canary`, or raises an `Error`."""
    terms = _COMMA_OUTSIDE_LIST.split(text) if text.strip() else []
    return LabelSelector(match_expressions=[_requirement(term.strip()) for term in terms])


def matches(selector: LabelSelector, labels: Mapping[str, str]) -> bool:
    """An empty selector matches everything."""
    has_labels = all(labels.get(key) == value for key, value in selector.match_labels.items())
    return has_labels and all(_is_met(term, labels.get(term.key)) for term in selector.match_expressions)


def _requirement(term: str) -> Requirement:
    found = _TERM.fullmatch(term)
    values = [value.strip() for value in (found["value"] or found["values"] or "").split(",")] if found else []
    if not found or not all(map(_VALUE.fullmatch, values)):
        raise Error(f"{term!r} is not a label selector")
    if found["absent"]:
        return Requirement(found["absent"], "DoesNotExist")
    if operator := found["sign"] or found["word"]:
        return Requirement(found["key"], "NotIn" if operator in ("!=", "notin") else "In", values=values)
    return Requirement(found["key"], "Exists")


def _is_met(term: Requirement, value: str | None) -> bool:
    if term.operator in ("In", "NotIn"):
        return (value in term.values) == (term.operator == "In")
    return (value is not None) == (term.operator == "Exists")
