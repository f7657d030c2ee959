"""Runs a plugin's handlers natively, over objects held in memory.

This is for a plugin's logic. Grants, limits and schemas are not checked here; `phasegate plugin test` runs the built
component in the real sandbox.
"""

import copy
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from . import contract
from .calls import Call, PluginClass
from .codec import decode, encode
from .contract import Effect, JobKind, Kind, ObjectRef, Plan, Progress, Reading, Refusal, Step, StepResult, Verb
from .decision import Decision
from .errors import Error
from .gate import Passage, Verdict
from .labels import matches, parse_selector
from .objects import Resource
from .sources import Pending, Reply, Request, Source

Json = dict[str, Any]

# More passes than any job needs to come to rest.
_MAX_PASSES = 100


class Scene:
    """The objects, time and settings that a plugin sees. A handler's `Error` rises from the method that called it."""

    def __init__(self, plugin: PluginClass, settings: object = None) -> None:
        self.plugin = plugin
        self.settings = {} if settings is None else settings
        self.now = datetime.fromtimestamp(1_800_000_000, UTC)
        self.is_served_as = False
        self.progress: Progress | None = None
        self.sources: list[Source] = []
        self.replies: dict[Request, Reply] = {}
        """A request that is not here is pending."""
        self.refuse: dict[tuple[Verb, str], int] = {}
        """The HTTP status code with which to refuse a verb on the object of a name."""
        self.events: list[tuple[str, str]] = []
        """The reason and message of each Event so far."""
        self._objects: dict[tuple[str, str, str], Json] = {}
        self._refused: dict[str, list[Refusal]] = {}
        self._version = 0

    def add(self, resource: object) -> ObjectRef:
        """Stores an object, giving it a UID and a creation time if it has none."""
        stored = encode(resource)
        self._version += 1
        metadata = stored.setdefault("metadata", {})
        metadata["resourceVersion"] = str(self._version)
        metadata["uid"] = metadata.get("uid") or f"uid-{self._version}"
        metadata.setdefault("creationTimestamp", encode(self.now))
        self._objects[_key(_reference(stored))] = stored
        return _reference(stored)

    def __getitem__(self, reference: ObjectRef) -> Json:
        """A copy of the object as it is now."""
        return copy.deepcopy(self._objects[_key(reference)])

    def __contains__(self, reference: ObjectRef) -> bool:
        return _key(reference) in self._objects

    def all(self, kind: str) -> list[Json]:
        """Sorted by namespace and name."""
        return [copy.deepcopy(self._objects[key]) for key in sorted(self._objects) if key[0] == kind]

    def find(self, kind: str, name: str) -> Json:
        """The first object of that kind and name in any namespace."""
        for found in self.all(kind):
            if found["metadata"].get("name") == name:
                return found
        raise KeyError(f"there is no {kind} {name}")

    def patch(self, reference: ObjectRef, patch: object) -> None:
        """Applies a JSON merge patch, as another controller or a user would."""
        self._replace(reference, _merged(self[reference], encode(patch)))

    def delete(self, reference: ObjectRef) -> None:
        """Deletes an object. One with finalizers stays, terminating, until they are gone."""
        if not self._is_deleting(reference):
            self.patch(reference, {"metadata": {"deletionTimestamp": self.now}})

    def check_settings(self) -> None:
        self._call().check_settings()

    def passage(self, job: ObjectRef) -> Passage:
        return self._call().can_downstream_phase(_text(self[job]))

    def rejection(self, job: ObjectRef) -> str | None:
        return self._call().reject_job(_text(self[job]))

    def verdict(self, job: ObjectRef, node: object) -> Verdict:
        return self._call().validate_nodes(self._frozen(job), [_text(node)])[0]

    def plan(self, job: ObjectRef) -> Plan | None:
        return self._call().plan_rollout(_text(self[job]))

    def steps(self, job: ObjectRef, stage: str, node: object, earlier: Sequence[StepResult] = ()) -> list[Step]:
        [steps] = self._call().plan_tasks(self._frozen(job), stage, [(_text(node), _text(earlier))])
        if isinstance(steps, Error):
            raise steps
        return steps

    def reading(self, job: ObjectRef, step: str, resource: object, node: object, *, stopping: bool = False) -> Reading:
        """What the plugin reads from the object of the named step."""
        return self._call().read_step(self._frozen(job), step, _text(resource), _text(node), stopping)

    def decide(self, job: ObjectRef) -> Decision | None:
        """One call of `handle_phase`, or of `finalize` if the job is being deleted. Nothing is applied."""
        call, text = self._call(self._refused.get(job.uid, [])), _text(self[job])
        return call.finalize(text) if self._is_deleting(job) else call.handle_phase(text)

    def settle(self, job: ObjectRef) -> Decision:
        """Decides and applies until nothing changes, and returns the last decision."""
        for _ in range(_MAX_PASSES):
            before = (self._version, self._refused.get(job.uid, []))
            decision = self.run_pass(job)
            if before == (self._version, self._refused.get(job.uid, [])):
                return decision
        raise AssertionError(f"{job.name} is still changing after {_MAX_PASSES} passes")

    def run_pass(self, job: ObjectRef) -> Decision:
        """One pass of the job loop: holds or drops the finalizer, decides, and applies the decision."""
        kind = self.plugin.manifest.job
        assert kind, "a job plugin's manifest names its kind"
        if job not in self:
            return Decision()
        if not self._is_deleting(job):
            self._hold_finalizer(job, kind.finalizer, True)
        decision = self.decide(job)
        if decision is None:
            self._hold_finalizer(job, kind.finalizer, False)
            return Decision()
        _check_transitions(kind, self[job], decision)
        self.apply(job, decision)
        return decision

    def apply(self, job: ObjectRef, decision: Decision) -> None:
        """Applies a decision's effects. To play a crash, cut its effects short first."""
        refused: list[Refusal] = []
        stopped_groups: set[str | None] = set()
        for effect in decision.effects:
            if not stopped_groups & {None, effect.group} and (refusal := self._run(job, effect)):
                refused.append(refusal)
                stopped_groups.add(effect.group)
        self._refused[job.uid] = refused

    def _run(self, job: ObjectRef, effect: Effect) -> Refusal | None:
        if isinstance(effect, contract.SetStatusEffect):
            self._replace(job, self[job] | {"status": effect.status})
            return None
        if isinstance(effect, contract.EventEffect):
            self.events.append((effect.reason, effect.message))
            return None
        target = _reference(effect.object) if isinstance(effect, contract.CreateEffect) else effect.target
        if refusal := self._refusal(effect.op, target):
            return refusal
        match effect:
            case contract.CreateEffect():
                self.add(effect.object)
            case contract.PatchEffect():
                self.patch(target, effect.patch)
            case contract.PatchStatusEffect():
                self.patch(target, {"status": effect.patch})
            case contract.DeleteEffect() | contract.EvictEffect():
                self.delete(target)
        return None

    def _refusal(self, verb: Verb, target: ObjectRef) -> Refusal | None:
        if (verb, target.name) in self.refuse:
            code, reason = self.refuse[verb, target.name], "Refused"
        elif verb == "create" and target in self:
            code, reason = 409, "AlreadyExists"
        elif verb != "create" and (target not in self or self[target]["metadata"]["uid"] != target.uid):
            code, reason = 404, "NotFound"
        else:
            return None
        return Refusal(verb, target, code, reason, f"{verb} of {target.kind} {target.name}: {reason}")

    def _replace(self, reference: ObjectRef, changed: Json) -> None:
        if "deletionTimestamp" in changed["metadata"] and not changed["metadata"].get("finalizers"):
            self._version += 1
            del self._objects[_key(reference)]
        elif changed != self[reference]:
            self.add(changed)

    def _hold_finalizer(self, job: ObjectRef, finalizer: str | None, hold: bool) -> None:
        held = self[job]["metadata"].get("finalizers", [])
        if finalizer and (finalizer in held) != hold:
            finalizers = [*held, finalizer] if hold else [other for other in held if other != finalizer]
            self.patch(job, {"metadata": {"finalizers": finalizers}})

    def _is_deleting(self, reference: ObjectRef) -> bool:
        return "deletionTimestamp" in self[reference]["metadata"]

    def _frozen(self, job: ObjectRef) -> str:
        return _text({key: value for key, value in self[job].items() if key != "status"})

    def _call(self, refused: Sequence[Refusal] = ()) -> Call:
        return Call(self.plugin, _SceneHost(self), [_text(refusal) for refusal in refused])


class _SceneHost:
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    def get(self, kind: Kind, namespace: str | None, name: str) -> str | None:
        reference = ObjectRef(kind.api_version, kind.kind, name, namespace=namespace)
        return _text(self.scene[reference]) if reference in self.scene else None

    def list(self, kind: Kind, namespace: str | None, labels: str, fields: str) -> Sequence[str]:
        selector = parse_selector(labels)
        return [
            _text(found)
            for found in self.scene.all(kind.kind)
            if namespace in (None, found["metadata"].get("namespace"))
            and matches(selector, found["metadata"].get("labels", {}))
            and all(_has_field(found, term) for term in fields.split(",") if term.strip())
        ]

    def progress(self) -> str | None:
        return None if self.scene.progress is None else _text(self.scene.progress)

    def now(self) -> datetime:
        return self.scene.now

    def settings(self) -> str:
        return _text(self.scene.settings)

    def is_served_as(self) -> bool:
        return self.scene.is_served_as

    def sources(self) -> Sequence[Source]:
        return sorted(self.scene.sources, key=lambda source: source.name)

    def fetch(self, request: Request) -> Reply:
        return self.scene.replies.get(request, Pending())


def _text(value: object) -> str:
    return json.dumps(encode(value))


def _key(reference: ObjectRef) -> tuple[str, str, str]:
    return reference.kind, reference.namespace or "", reference.name


def _reference(resource: Json) -> ObjectRef:
    return decode(Resource, resource, "the object").reference()


def _merged(target: Any, patch: Any) -> Any:
    """A JSON merge patch, as in RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merged(merged.get(key), value)
    return merged


def _text_at(value: Any, path: list[str]) -> str:
    """A scalar field as text. One that is absent is empty."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _has_field(resource: Json, term: str) -> bool:
    found = re.fullmatch(r"(.+?)(==|=|!=)(.*)", term)
    assert found, f"{term!r} is not a field selector"
    return (_text_at(resource, found[1].strip().split(".")) == found[3].strip()) != (found[2] == "!=")


def _check_transitions(kind: JobKind, job: Json, decision: Decision) -> None:
    path = kind.phase_field.split("/")[1:]
    phase = _text_at(job, path)
    for effect in decision.effects:
        if isinstance(effect, contract.SetStatusEffect):
            following = _text_at({"status": effect.status}, path)
            is_allowed = following == phase or following in kind.transitions.get(phase, [])
            assert is_allowed, f"the manifest has no transition from {phase!r} to {following!r}"
            phase = following
