"""The classes that authors extend. Each call gets a fresh instance, so keep all state in the job's status."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from .context import Context
from .contract import Manifest, Plan, Reading, Step
from .crd import Crd
from .decision import Decision
from .errors import Error
from .gate import Accept, Open, Passage, Verdict
from .objects import Node, Object, SpecT, StatusT
from .tasks import ObjectStep, Target

SettingsT = TypeVar("SettingsT")


@dataclass(frozen=True)
class NoSettings:
    """The settings of a plugin that takes none."""


class Plugin(ABC, Generic[SpecT, StatusT, SettingsT]):
    """What every plugin has. Extend `Guard`, `JobPlugin` or `NodeJobPlugin`, with the three types in brackets."""

    manifest: ClassVar[Manifest]

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings
        """`settings` in the plugin's configuration. An unknown key refuses the load."""

    def check_settings(self, cx: Context) -> None:
        """Checks what the settings' type cannot. An `Error` refuses the load, and so does a read or a fetch."""


class Guard(Plugin[SpecT, StatusT, SettingsT]):
    """May a job send work downstream, and to which nodes? An `Error` holds the job."""

    def can_downstream_phase(self, cx: Context, job: Object[SpecT, StatusT]) -> Passage:
        return Open()

    def reject_job(self, cx: Context, job: Object[SpecT, StatusT]) -> str | None:
        """Why the job may not run as it is written, where waiting would not help.

        A node job then has every node rejected. A guard cannot end any other job, so that one is held.
        """
        return None

    def validate_node(self, cx: Context, job: Object[SpecT, StatusT], node: Node) -> Verdict:
        """Asked when the rollout starts, and before each of the node's tasks. `job` is frozen, and has no status."""
        return Accept()

    def validate_nodes(self, cx: Context, job: Object[SpecT, StatusT], nodes: list[Node]) -> list[Verdict]:
        """Override this to share one read among many nodes."""
        return [self.validate_node(cx, job, node) for node in nodes]


class JobPlugin(Plugin[SpecT, StatusT, SettingsT]):
    """A kind that works through Kubernetes objects. An `Error` changes nothing; it is shown and retried."""

    crd: ClassVar[Crd | None] = None
    """`None` for a kind whose definition comes from elsewhere."""

    def should_reconcile(self, cx: Context, job: Object[SpecT, StatusT]) -> bool:
        """`False` settles the job without calling `handle_phase`."""
        return True

    @abstractmethod
    def handle_phase(self, cx: Context, job: Object[SpecT, StatusT]) -> Decision:
        """Called when the job, or something that the last call read, changes."""

    def finalize(self, cx: Context, job: Object[SpecT, StatusT]) -> Decision | None:
        """Called while the job is being deleted, until it returns `None`. It needs a finalizer in the manifest."""
        return None

    def handle_unreadable(self, cx: Context, job: Object[Any, Any], error: Error) -> Decision:
        """Called in place of `handle_phase` for a job that does not fit your types, to fail it with the reason.

        Such a job is finalized with an empty spec.
        """
        raise error


class NodeJobPlugin(Guard[SpecT, StatusT, SettingsT], JobPlugin[SpecT, StatusT, SettingsT]):
    """A kind that also sends tasks to nodes, and is its own first guard."""

    @abstractmethod
    def plan_rollout(self, cx: Context, job: Object[SpecT, StatusT]) -> Plan | None:
        """Called until it gives a plan. An `Error` makes the job invalid, as the conclusion of `cx.progress()`."""

    @abstractmethod
    def plan_task(self, cx: Context, job: Object[SpecT, StatusT], stage: str, target: Target) -> list[Step]:
        """The steps of one node in one stage. `job` is the frozen copy. An `Error` rejects the node."""

    def read_step(self, cx: Context, job: Object[SpecT, StatusT], step: ObjectStep) -> Reading:
        """What the object of an object step says of the work. After an `Error` the step goes on waiting."""
        raise Error(f"step {step.name} is an object step, so the plugin must implement read_step")
