"""Reads outside the cluster, from the `sources` in a plugin's configuration."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TypeAlias


@dataclass(frozen=True)
class Source:
    """What a plugin may know of a source. Its URL and credentials stay with the host."""

    name: str
    interval: timedelta
    timeout: timedelta


@dataclass(frozen=True)
class Request:
    """An HTTP GET of a path below the source's URL. The host escapes the path and the query."""

    source: str
    path: str
    query: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Pending:
    """The first fetch has not ended yet."""


@dataclass(frozen=True)
class Answered:
    """A response with any status. `age` is the time since its request was sent."""

    status: int
    body: str
    age: timedelta = timedelta()


@dataclass(frozen=True)
class Failed:
    """The latest fetch got no response."""

    reason: str


Reply: TypeAlias = Pending | Answered | Failed
