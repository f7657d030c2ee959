"""All that a handler can learn."""

import builtins
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from .codec import decode
from .contract import Kind, Progress, Refusal
from .sources import Reply, Request, Source

T = TypeVar("T")


class Host(Protocol):
    """The host's imports, or a test's stand-in. Documents are JSON text."""

    def get(self, kind: Kind, namespace: str | None, name: str) -> str | None: ...
    def list(self, kind: Kind, namespace: str | None, labels: str, fields: str) -> Sequence[str]: ...
    def progress(self) -> str | None: ...
    def now(self) -> datetime: ...
    def settings(self) -> str: ...
    def is_served_as(self) -> bool: ...
    def sources(self) -> Sequence[Source]: ...
    def fetch(self, request: Request) -> Reply: ...


class Context:
    """The cluster, the time and the operator's sources, for one call.

    Every read is a subscription: the host calls again when its answer changes. A read raises an `Error` only if the
    object does not fit the type asked for.
    """

    def __init__(self, host: Host, refused: Sequence[str] = ()) -> None:
        self._host = host
        self.refused = [decode(Refusal, json.loads(refusal), "a refusal") for refusal in refused]
        """The effects of this job's previous decision that the API server refused."""

    def now(self) -> datetime:
        """In UTC, and constant within a call. Time passing wakes nobody: ask for that with `wake_by` or `until`."""
        return self._host.now()

    def get(self, kind: Kind, as_type: type[T], name: str, *, namespace: str | None = None) -> T | None:
        found = self._host.get(kind, namespace, name)
        return None if found is None else decode(as_type, json.loads(found), kind.kind)

    def list(
        self, kind: Kind, as_type: type[T], namespace: str | None = None, *, labels: str = "", fields: str = ""
    ) -> builtins.list[T]:
        """Sorted by namespace and name. The selectors are written as kubectl takes them."""
        found = self._host.list(kind, namespace, labels, fields)
        return [decode(as_type, json.loads(text), kind.kind) for text in found]

    def progress(self) -> Progress | None:
        """This job's rollout, once it has one."""
        found = self._host.progress()
        return None if found is None else decode(Progress, json.loads(found), "the progress")

    def is_served_as(self) -> bool:
        """Whether `serveAs` has moved this plugin's kinds to another API group."""
        return self._host.is_served_as()

    def sources(self) -> Sequence[Source]:
        """The sources that the operator has configured, sorted by name."""
        return self._host.sources()

    def fetch(self, source: str, path: str, query: Mapping[str, str] | Sequence[tuple[str, str]] = ()) -> Reply:
        """The latest reply to a GET under one of the sources. It never waits: the host fetches in the background."""
        return self._host.fetch(Request(source, path, tuple(query.items() if isinstance(query, Mapping) else query)))

    def fetch_at(self, url: str) -> Reply:
        """As `fetch`, for a whole URL, from whichever source has it. If none has, the reply is a failure that says so.

        It follows no redirect: the body of one is the URL that it leads to.
        """
        return self.fetch("", url)
