"""The component's exports. componentize-py imports this module and takes a snapshot, from which every call starts."""

import dataclasses
import functools
import gc
import importlib
import json
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from importlib.machinery import PathFinder
from pathlib import Path
from typing import ParamSpec, TypeVar

from componentize_py_types import Err, Ok, Result
from wit_world.imports import cluster, log, sources, types

import phasegate as sdk
from phasegate.calls import Call
from phasegate.codec import prepare
from phasegate.times import from_milliseconds, to_milliseconds

from . import project
from .archive import Archive

P = ParamSpec("P")
T = TypeVar("T")

# componentize-py mounts each `--python-path` under its number: the project, its dependencies, and the SDK.
PROJECT, DEPENDENCIES = Path("/0"), Path("/1")
MOUNT = re.compile(r'(?<=File ")/\d+/')
LEVELS = {logging.ERROR: log.Level.ERROR, logging.WARNING: log.Level.WARN, logging.INFO: log.Level.INFO}

logging.getLogger().setLevel(logging.INFO)
PLUGIN = project.load()
if issubclass(PLUGIN, sdk.Guard):
    from wit_world.exports import gate
if issubclass(PLUGIN, sdk.NodeJobPlugin):
    from wit_world.exports import node_tasks


class Host:
    def get(self, kind: sdk.Kind, namespace: str | None, name: str) -> str | None:
        return cluster.get(types.Kind(kind.api_version, kind.kind), namespace, name)

    def list(self, kind: sdk.Kind, namespace: str | None, labels: str, fields: str) -> Sequence[str]:
        return cluster.list(cluster.Query(types.Kind(kind.api_version, kind.kind), namespace, labels, fields))

    def progress(self) -> str | None:
        return cluster.progress()

    def now(self) -> datetime:
        return from_milliseconds(cluster.now())

    def settings(self) -> str:
        return cluster.settings()

    def is_served_as(self) -> bool:
        return cluster.is_served_as()

    def sources(self) -> Sequence[sdk.Source]:
        return [
            sdk.Source(source.name, timedelta(milliseconds=source.interval), timedelta(milliseconds=source.timeout))
            for source in sources.configured()
        ]

    def fetch(self, request: sdk.Request) -> sdk.Reply:
        match sources.fetch(sources.Request(request.source, request.path, [*request.query])):
            case sources.Reply_Answered(response):
                return sdk.Answered(response.status, response.body, timedelta(milliseconds=response.age))
            case sources.Reply_Failed(reason):
                return sdk.Failed(reason)
            case sources.Reply_Pending():
                return sdk.Pending()


class HostLog(logging.Handler):
    """Gives each record to the host with its level, which standard error would lose."""

    def emit(self, record: logging.LogRecord) -> None:
        level = next((level for least, level in LEVELS.items() if record.levelno >= least), log.Level.DEBUG)
        log.write(level, encodable(self.format(record)))


def export(function: Callable[P, T]) -> Callable[P, T]:
    """Makes an `Error` the contract's error, and any other exception a crash that names the author's line."""

    @functools.wraps(function)
    def exported(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except sdk.Error as error:
            raise Err(encodable(str(error))) from None
        except BaseException as error:
            frames = [(Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)]
            own = [f" at {path.relative_to(PROJECT)}:{line}" for path, line in frames if path.is_relative_to(PROJECT)]
            log.write(log.Level.ERROR, encodable(MOUNT.sub("", "".join(traceback.format_exception(error, limit=-20)))))
            log.write(log.Level.FATAL, encodable(f"{type(error).__name__}{own[-1] if own else ''}: {error}"))
            os.abort()

    return exported


def encodable(text: str) -> str:
    """A str may hold half of a surrogate pair, which cannot cross to the host."""
    return text.encode(errors="replace").decode()


def to_json(value: object) -> str:
    return json.dumps(sdk.encode(value), allow_nan=False, separators=(",", ":"))


def to_hold(hold: sdk.Closed | sdk.Defer) -> "gate.Hold":
    return gate.Hold(encodable(hold.reason), None if hold.until is None else to_milliseconds(hold.until))


def to_verdict(verdict: sdk.Verdict) -> "gate.Verdict":
    match verdict:
        case sdk.Accept():
            return gate.Verdict_Accept()
        case sdk.Defer():
            return gate.Verdict_Defer(to_hold(verdict))
        case sdk.Skip(reason):
            return gate.Verdict_Skip(encodable(reason))
        case sdk.Reject(reason):
            return gate.Verdict_Reject(encodable(reason))


class About:
    @export
    def describe(self) -> str:
        return to_json(PLUGIN.manifest)

    @export
    def check_settings(self) -> None:
        Call(PLUGIN, Host()).check_settings()


class Gate:
    @export
    def can_downstream_phase(self, job: str) -> "gate.Passage":
        passage = Call(PLUGIN, Host()).can_downstream_phase(job)
        return gate.Passage_Closed(to_hold(passage)) if isinstance(passage, sdk.Closed) else gate.Passage_Open()

    @export
    def validate_nodes(self, job: str, nodes: list[str]) -> "list[gate.Verdict]":
        return [to_verdict(verdict) for verdict in Call(PLUGIN, Host()).validate_nodes(job, nodes)]

    @export
    def reject_job(self, job: str) -> str | None:
        reason = Call(PLUGIN, Host()).reject_job(job)
        return None if reason is None else encodable(reason)


class Phases:
    @export
    def handle_phase(self, job: str, refused: list[str]) -> str:
        return to_json(Call(PLUGIN, Host(), refused).handle_phase(job))

    @export
    def finalize(self, job: str, refused: list[str]) -> str | None:
        decision = Call(PLUGIN, Host(), refused).finalize(job)
        return None if decision is None else to_json(decision)


class NodeTasks:
    @export
    def plan_rollout(self, job: str) -> str | None:
        plan = Call(PLUGIN, Host()).plan_rollout(job)
        return None if plan is None else to_json(plan)

    @export
    def plan_tasks(self, job: str, stage: str, targets: "list[node_tasks.Target]") -> list[Result[str, str]]:
        try:
            tasks = Call(PLUGIN, Host()).plan_tasks(job, stage, [(target.node, target.earlier) for target in targets])
        except sdk.Error as error:
            tasks = [error] * len(targets)
        return [Err(encodable(str(task))) if isinstance(task, sdk.Error) else Ok(to_json(task)) for task in tasks]

    @export
    def read_step(self, job: str, step: "node_tasks.ObjectStep") -> str:
        return to_json(Call(PLUGIN, Host()).read_step(job, step.name, step.object, step.node, step.stopping))


def prepare_snapshot() -> None:
    """Does once, in the build, what each call would otherwise repeat."""
    for name, module in list(sys.modules.items()):
        if name.startswith("phasegate.") or Path(getattr(module, "__file__", None) or "").is_relative_to(PROJECT):
            for value in list(vars(module).values()):
                if dataclasses.is_dataclass(getattr(value, "__origin__", value)):
                    # A dataclass that never meets JSON may have fields of any type.
                    with suppress(NameError, TypeError):
                        prepare(value)
    # `datetime.strptime` imports this, which takes longer than most calls do.
    importlib.import_module("_strptime")
    logging.basicConfig(handlers=[HostLog()], format="%(message)s", force=True)
    # The archive goes before the finder of files, whose cached listings name files that a call cannot open.
    archive = Archive([PROJECT, DEPENDENCIES], standard_library=Path(traceback.__file__).parent)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), archive)
    # A collection would write to every object of the snapshot, and each page that a call writes to is copied.
    gc.collect()
    gc.freeze()


prepare_snapshot()
