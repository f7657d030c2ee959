from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

import pytest

from phasegate import Column, Crd, Policy, Schema, Unread
from phasegate.crd import structural


@dataclass
class Base:
    image: str
    """What to run.

    With a tag.
    """


@dataclass
class Spec(Base):
    """A run."""

    mode: Literal["Fast", "Slow"] | None = None
    count: Annotated[int, Schema(minimum=1)] = 1
    share: int | str = "10%"
    start_times: list[datetime] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    template: dict[str, Any] = field(default_factory=dict)


@dataclass
class Tree:
    children: "list[Tree]"


def test_types_and_docstrings_become_a_structural_schema() -> None:
    assert structural(Spec) == {
        "type": "object",
        "description": "A run.",
        "required": ["image"],
        "properties": {
            "image": {"type": "string", "description": "What to run.\n\nWith a tag."},
            "mode": {"type": "string", "enum": ["Fast", "Slow"]},
            "count": {"type": "integer", "minimum": 1},
            "share": {"x-kubernetes-int-or-string": True},
            "startTimes": {"type": "array", "items": {"type": "string", "format": "date-time"}},
            "labels": {"type": "object", "additionalProperties": {"type": "string"}},
            "template": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        },
    }


def test_a_spec_can_hold_the_contract_s_policy() -> None:
    assert structural(Policy)["properties"]["unavailable"]["enum"] == ["fail", "skip", "wait", "try"]


def test_a_type_that_contains_itself_is_refused_by_name() -> None:
    with pytest.raises(TypeError, match="Tree contains itself"):
        structural(Tree)


def test_a_definition_stores_the_kind_s_own_version() -> None:
    crd = Crd(plural="runs", namespaced=True, also_serves=["v1beta1"], columns=[Column("Phase", ".status.phase")])
    definition = crd.definition("example.com/v1", "Run", Spec, Unread)
    assert (definition["metadata"]["name"], definition["spec"]["scope"]) == ("runs.example.com", "Namespaced")
    versions = definition["spec"]["versions"]
    assert [(version["name"], version["storage"]) for version in versions] == [("v1beta1", False), ("v1", True)]
    assert versions[1]["additionalPrinterColumns"][0] == {
        "name": "Phase",
        "jsonPath": ".status.phase",
        "type": "string",
    }
