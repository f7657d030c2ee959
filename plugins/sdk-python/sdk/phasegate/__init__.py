"""The Phasegate SDK. A plugin extends `Guard`, `JobPlugin` or `NodeJobPlugin` in its project's plugin.py.

The most used of the contract's types are here, and all of them are in `phasegate.contract`.
"""

from .codec import Key, Unread, decode, encode
from .context import Context
from .contract import (
    Conclusion,
    Grants,
    JobKind,
    Kind,
    LabelSelector,
    Manifest,
    NamesSelection,
    NodeFields,
    NodeSelection,
    ObjectRef,
    Plan,
    Policy,
    Progress,
    Reading,
    ResourceGrant,
    SelectorSelection,
    Stage,
    Step,
)
from .crd import Column, Crd, Schema
from .decision import Decision
from .errors import Error
from .gate import Accept, Closed, Defer, Open, Passage, Reject, Skip, Verdict
from .labels import matches, parse_selector
from .objects import Metadata, Node, Object, OwnerReference, Resource
from .plugin import Guard, JobPlugin, NodeJobPlugin, NoSettings
from .sources import Answered, Failed, Pending, Reply, Request, Source
from .tasks import ObjectStep, Target, agent, failures

__all__ = [
    "Accept",
    "Answered",
    "Closed",
    "Column",
    "Conclusion",
    "Context",
    "Crd",
    "Decision",
    "Defer",
    "Error",
    "Failed",
    "Grants",
    "Guard",
    "JobKind",
    "JobPlugin",
    "Key",
    "Kind",
    "LabelSelector",
    "Manifest",
    "Metadata",
    "NamesSelection",
    "NoSettings",
    "Node",
    "NodeFields",
    "NodeJobPlugin",
    "NodeSelection",
    "Object",
    "ObjectRef",
    "ObjectStep",
    "Open",
    "OwnerReference",
    "Passage",
    "Pending",
    "Plan",
    "Policy",
    "Progress",
    "Reading",
    "Reject",
    "Reply",
    "Request",
    "Resource",
    "ResourceGrant",
    "Schema",
    "SelectorSelection",
    "Skip",
    "Source",
    "Stage",
    "Step",
    "Target",
    "Unread",
    "Verdict",
    "agent",
    "decode",
    "encode",
    "failures",
    "matches",
    "parse_selector",
]
