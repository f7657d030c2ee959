"""A gate's answers. With `until`, the host asks again at that time even if nothing has changed."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias


@dataclass(frozen=True)
class Open:
    """The job may send work downstream."""


@dataclass(frozen=True)
class Closed:
    """The job waits. Users see the reason."""

    reason: str
    until: datetime | None = None


@dataclass(frozen=True)
class Accept:
    """The node qualifies."""


@dataclass(frozen=True)
class Defer:
    """Not now. The node keeps its place in the queue without taking a slot."""

    reason: str
    until: datetime | None = None


@dataclass(frozen=True)
class Skip:
    """There is nothing to do on the node, which is not a failure."""

    reason: str


@dataclass(frozen=True)
class Reject:
    """The node does not qualify, which counts as a failure."""

    reason: str


Passage: TypeAlias = Open | Closed
Verdict: TypeAlias = Accept | Defer | Skip | Reject
