"""What a node job's handlers are given, and help with what they return."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from .codec import encode
from .contract import (
    AgentRun,
    Backup,
    Check,
    Command,
    Confirm,
    Fetch,
    NeedsReboot,
    Pull,
    Reboot,
    Rollback,
    SecretRef,
    StepResult,
    Totals,
    UpdateConfig,
    Upgrade,
)
from .objects import Node

Action: TypeAlias = (
    Backup | Check | Command | Confirm | Fetch | NeedsReboot | Pull | Reboot | Rollback | UpdateConfig | Upgrade
)
"""The input of one of the agent's built-in actions."""


@dataclass(kw_only=True)
class Target:
    """A node that is about to get a task."""

    node: Node
    earlier: list[StepResult]
    """Its results from earlier stages."""


@dataclass(kw_only=True)
class ObjectStep:
    """An object step in progress."""

    name: str
    object: dict[str, Any]
    """As the cluster has it now. `decode` reads it as a type of your own."""
    node: Node
    stopping: bool
    """The task has been cancelled or has timed out."""


def agent(action: Action, secrets: Sequence[SecretRef] = ()) -> AgentRun:
    """Runs a built-in action of the node's agent. Its grant is named after its class, as `update-config` is.

    `Command` and `NeedsReboot` have `phasegate/` before that name.
    """
    name = re.sub(r"\B(?=[A-Z])", "-", type(action).__name__).lower()
    prefix = "phasegate/" if isinstance(action, Command | NeedsReboot) else ""
    return AgentRun(prefix + name, input=encode(action), secrets=list(secrets))


def failures(totals: Totals) -> int:
    """The nodes that a rollout's conclusion holds against its tolerance."""
    return totals.failed + totals.unknown + totals.rejected
