"""Kubernetes objects, with only the fields that a plugin names."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, TypeVar

from .codec import ABSENT_IS_EMPTY, NOT_IN_JSON, decode
from .contract import ObjectRef

SpecT = TypeVar("SpecT")
StatusT = TypeVar("StatusT")
T = TypeVar("T")


@dataclass(kw_only=True)
class OwnerReference:
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None
    block_owner_deletion: bool | None = None


@dataclass(kw_only=True)
class Metadata:
    name: str = ""
    namespace: str | None = None
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    finalizers: list[str] = field(default_factory=list)
    owner_references: list[OwnerReference] = field(default_factory=list)
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    deletion_grace_period_seconds: int | None = None


@dataclass(kw_only=True)
class Resource:
    """What every object has. Subclass it for a kind with other fields, such as a ConfigMap's `data`."""

    api_version: str = ""
    kind: str = ""
    metadata: Metadata = field(default_factory=Metadata)

    def __str__(self) -> str:
        """Such as `Pod ml/train`."""
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str | None:
        return self.metadata.namespace

    @property
    def is_deleting(self) -> bool:
        return self.metadata.deletion_timestamp is not None

    @property
    def controller(self) -> OwnerReference | None:
        """The owner that controls this object."""
        return next((owner for owner in self.metadata.owner_references if owner.controller), None)

    def reference(self) -> ObjectRef:
        """The target for an effect on this object, as it was read."""
        uid, version = self.metadata.uid, self.metadata.resource_version
        return ObjectRef(
            self.api_version, self.kind, self.name, namespace=self.namespace, uid=uid, resource_version=version
        )

    def as_controller(self) -> OwnerReference:
        """An entry for the `ownerReferences` of an object that this one controls."""
        return OwnerReference(
            api_version=self.api_version, kind=self.kind, name=self.name, uid=self.metadata.uid, controller=True
        )

    def without_finalizer(self, name: str) -> dict[str, Any]:
        """A patch that takes one finalizer off. For the manifest's own, the grants `create` and `delete` suffice."""
        return {"metadata": {"finalizers": [held for held in self.metadata.finalizers if held != name]}}


@dataclass(kw_only=True)
class Object(Resource, Generic[SpecT, StatusT]):
    """An object with a spec and a status. One that is absent has its type's defaults."""

    spec: SpecT = field(metadata=ABSENT_IS_EMPTY)
    status: StatusT = field(metadata=ABSENT_IS_EMPTY)


@dataclass(kw_only=True)
class NodeSpec:
    unschedulable: bool = False


@dataclass(kw_only=True)
class NodeCondition:
    type: str = ""
    status: str = ""


@dataclass(kw_only=True)
class NodeInfo:
    architecture: str = ""
    kubelet_version: str = ""
    operating_system: str = ""


@dataclass(kw_only=True)
class NodeStatus:
    conditions: list[NodeCondition] = field(default_factory=list)
    node_info: NodeInfo = field(default_factory=NodeInfo)


@dataclass(kw_only=True)
class Node(Object[NodeSpec, NodeStatus]):
    """A node as a handler is given it."""

    _json: str = field(default="{}", repr=False, compare=False, metadata=NOT_IN_JSON)

    @classmethod
    def parse(cls, text: str) -> "Node":
        node = decode(cls, json.loads(text), "the node")
        node._json = text
        return node

    @property
    def is_ready(self) -> bool | None:
        """Whether the Ready condition is True; `None` if the node has no such condition."""
        return next((found.status == "True" for found in self.status.conditions if found.type == "Ready"), None)

    def read_as(self, as_type: type[T]) -> T:
        """The node that a handler was given, as a type of your own with fields that this one leaves out."""
        return decode(as_type, json.loads(self._json), "the node")
