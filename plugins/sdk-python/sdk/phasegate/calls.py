"""Each export as a function of JSON text, shared by the component and by native tests."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from .codec import blank, decode, type_argument
from .context import Context, Host
from .contract import PatchStatusEffect, Plan, Reading, SetStatusEffect, Step, StepResult
from .decision import Decision
from .errors import Error
from .gate import Passage, Reject, Verdict
from .objects import Node, Object, SpecT, StatusT
from .plugin import Plugin, SettingsT
from .tasks import ObjectStep, Target

T = TypeVar("T")
PluginClass = type[Plugin[Any, Any, Any]]


class Types(NamedTuple):
    spec: Any
    status: Any
    settings: Any
    job: Any


@cache
def types_of(plugin: PluginClass) -> Types:
    """The types that a plugin has given its base class."""
    variables: list[object] = [SpecT, StatusT, SettingsT]
    spec, status, settings = (type_argument(plugin, variable) for variable in variables)
    # A base without brackets leaves each type as `Any`, which would let every misspelt setting through.
    if settings in (None, Any):
        raise TypeError(f"{plugin.__name__} must name its types, as in Guard[Unread, Unread, NoSettings]")
    generic: Any = Object
    return Types(spec, status, settings, generic[spec, status])


class Call:
    """One call of a plugin. A handler's `Error` rises from its method."""

    def __init__(self, plugin: PluginClass, host: Host, refused: Sequence[str] = ()) -> None:
        self._types = types_of(plugin)
        self._cx = Context(host, refused)
        self._plugin: Any = plugin(
            decode(self._types.settings, json.loads(host.settings()), "the settings", strict=True)
        )

    def check_settings(self) -> None:
        self._plugin.check_settings(self._cx)

    def can_downstream_phase(self, job: str) -> Passage:
        passage: Passage = self._plugin.can_downstream_phase(self._cx, self._job(job))
        return _checked(passage, Passage, "can_downstream_phase must return Open or Closed")

    def reject_job(self, job: str) -> str | None:
        return self._rejection(self._job(job))

    def validate_nodes(self, job: str, nodes: Sequence[str]) -> list[Verdict]:
        parsed = self._job(job)
        if (reason := self._rejection(parsed)) is not None:
            return [Reject(reason)] * len(nodes)
        verdicts: list[Verdict] = self._plugin.validate_nodes(self._cx, parsed, [Node.parse(node) for node in nodes])
        verdicts = _checked(verdicts, list, "validate_nodes must return a list")
        return [_checked(verdict, Verdict, "a verdict must be Accept, Defer, Skip or Reject") for verdict in verdicts]

    def handle_phase(self, job: str) -> Decision:
        try:
            parsed = self._job(job)
        except Error as error:
            decision = self._plugin.handle_unreadable(self._cx, decode(Object[Any, Any], json.loads(job)), error)
        else:
            if not self._plugin.should_reconcile(self._cx, parsed):
                return Decision()
            decision = self._plugin.handle_phase(self._cx, parsed)
        return _without_idle_write(_checked(decision, Decision, "handle_phase must return a Decision"), job)

    def finalize(self, job: str) -> Decision | None:
        try:
            parsed = self._job(job)
        except Error:
            # A spec that cannot be read must not block deletion.
            generic: Any = Object
            parsed = decode(generic[Any, self._types.status], json.loads(job), "the job")
            parsed.spec = blank(self._types.spec)
        decision = self._plugin.finalize(self._cx, parsed)
        decision = _checked(decision, Decision | None, "finalize must return a Decision or None")
        return None if decision is None else _without_idle_write(decision, job)

    def plan_rollout(self, job: str) -> Plan | None:
        plan: Plan | None = self._plugin.plan_rollout(self._cx, self._job(job))
        return _checked(plan, Plan | None, "plan_rollout must return a Plan or None")

    def plan_tasks(self, job: str, stage: str, targets: Sequence[tuple[str, str]]) -> list[list[Step] | Error]:
        """Each target is a node and its earlier results. An error rejects only its own node."""
        parsed = self._job(job)
        tasks: list[list[Step] | Error] = []
        for node, earlier in targets:
            try:
                results = decode(list[StepResult], json.loads(earlier), "the results")
                steps = self._plugin.plan_task(self._cx, parsed, stage, Target(node=Node.parse(node), earlier=results))
                tasks.append(_checked(steps, list, "plan_task must return a list of steps"))
            except Error as error:
                tasks.append(error)
        return tasks

    def read_step(self, job: str, name: str, resource: str, node: str, stopping: bool) -> Reading:
        step = ObjectStep(name=name, object=json.loads(resource), node=Node.parse(node), stopping=stopping)
        reading: Reading = self._plugin.read_step(self._cx, self._job(job), step)
        return _checked(reading, Reading, "read_step must return a Reading")

    def _job(self, text: str) -> Any:
        return decode(self._types.job, json.loads(text), "the job")

    def _rejection(self, job: Any) -> str | None:
        reason: str | None = self._plugin.reject_job(self._cx, job)
        return _checked(reason, str | None, "reject_job must return a str or None")


def _checked(answer: T, expected: Any, rule: str) -> T:
    """No compiler stands between a forgotten `return` and the host, and a guard must not pass a job by accident."""
    if not isinstance(answer, expected):
        raise TypeError(f"{rule}, not {answer!r}")
    return answer


def _without_idle_write(decision: Decision, job: str) -> Decision:
    """Drops the decision's first write of a status if the job has that status already."""
    for index, effect in enumerate(decision.effects):
        if isinstance(effect, SetStatusEffect | PatchStatusEffect):
            if isinstance(effect, SetStatusEffect) and effect.status == json.loads(job).get("status"):
                del decision.effects[index]
            break
    return decision
