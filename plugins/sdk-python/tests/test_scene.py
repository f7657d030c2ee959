from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pytest

import phasegate as sdk
from phasegate import Context, Decision, Error, JobKind, Kind, Manifest, NoSettings, Object, Resource, Unread
from phasegate.contract import ObjectRun
from phasegate.testing import Scene

POD = Kind("v1", "Pod")


@dataclass
class Spec:
    app: str


@dataclass
class Status:
    phase: str = ""
    reason: str = ""


Job = Object[Spec, Status]


class Evict(sdk.JobPlugin[Spec, Status, NoSettings]):
    manifest = Manifest(
        "evict",
        "1",
        job=JobKind("a.b/v1", "Evict", {"": ["Running", "Failed"], "Running": ["Done"]}, finalizer="a.b/f"),
    )

    def handle_phase(self, cx: Context, job: Job) -> Decision:
        pods = cx.list(POD, Resource, labels=f"app={job.spec.app}", fields="status.phase!=Failed")
        decision = Decision().set_status(Status("Running" if pods else "Done", "".join(r.reason for r in cx.refused)))
        for pod in pods:
            decision.append(Decision().evict(pod).event("Normal", "Evicted", str(pod)), group=pod.name)
        return decision.wake_by(cx.now() + timedelta(minutes=1)).wake_by(cx.now() + timedelta(hours=1))

    def handle_unreadable(self, cx: Context, job: Object[Any, Any], error: Error) -> Decision:
        return Decision().set_status(Status("Failed", str(error)))

    def finalize(self, cx: Context, job: Job) -> Decision | None:
        return Decision().wait("its pod is there") if cx.get(POD, Resource, job.spec.app) else None


def add_pod(scene: Scene, name: str, phase: str = "Running") -> sdk.ObjectRef:
    return scene.add({"kind": "Pod", "metadata": {"name": name, "labels": {"app": "web"}}, "status": {"phase": phase}})


def test_a_refusal_stops_only_its_group_and_comes_back_in_the_next_call() -> None:
    scene = Scene(Evict)
    pods = [add_pod(scene, "a"), add_pod(scene, "b"), add_pod(scene, "c", "Failed")]
    job = scene.add({"metadata": {"name": "job"}, "spec": {"app": "web"}})
    scene.refuse["evict", "a"] = 429
    assert scene.settle(job).wake_at == scene.now + timedelta(minutes=1)
    assert [pod in scene for pod in pods] == [True, False, True]
    assert (scene[job]["status"]["reason"], scene.events) == ("Refused", [("Evicted", "Pod b")])

    scene.refuse.clear()
    assert scene.settle(job).effects == [], "a status equal to the stored one is no write"
    assert scene[job]["status"] == {"phase": "Done", "reason": ""}


def test_a_phase_that_the_manifest_does_not_allow_fails_the_test() -> None:
    scene = Scene(Evict)
    with pytest.raises(AssertionError, match="no transition from '' to 'Done'"):
        scene.settle(scene.add({"metadata": {"name": "job"}, "spec": {"app": "web"}}))


def test_a_deleted_job_stays_until_it_is_finalized() -> None:
    scene = Scene(Evict)
    job = scene.add({"metadata": {"name": "job"}, "spec": {"app": "web"}, "status": {"phase": "Done"}})
    scene.settle(job)
    pod = add_pod(scene, "web")
    scene.delete(job)
    assert scene.settle(job).waits[0].reason == "its pod is there" and job in scene
    scene.delete(pod)
    scene.settle(job)
    assert job not in scene


def test_an_unreadable_job_is_failed_with_the_reason_and_can_be_deleted() -> None:
    scene = Scene(Evict)
    job = scene.add({"metadata": {"name": "job"}, "spec": {}})
    scene.settle(job)
    assert scene[job]["status"]["reason"] == "cannot read the job: spec: missing field `app`"
    scene.delete(job)
    scene.settle(job)
    assert job not in scene


@dataclass
class Settings:
    max_errors: int = 0


@dataclass
class Addressed:
    @dataclass
    class NodeSpec:
        provider: str = ""

    spec: NodeSpec


class Flash(sdk.NodeJobPlugin[Unread, Unread, Settings]):
    manifest = Manifest("flash", "1", job=JobKind("a.b/v1", "Flash", {}))

    def check_settings(self, cx: Context) -> None:
        if not cx.sources():
            raise Error("there is no source")

    def can_downstream_phase(self, cx: Context, job: Resource) -> sdk.Passage:
        match cx.fetch("metrics", "/errors", {"job": job.name}):
            case sdk.Answered(200, body) if int(body) <= self.settings.max_errors:
                return sdk.Open()
            case reply:
                return sdk.Closed(type(reply).__name__)

    def reject_job(self, cx: Context, job: Resource) -> str | None:
        return job.metadata.labels.get("bad")

    def validate_node(self, cx: Context, job: Resource, node: sdk.Node) -> sdk.Verdict:
        return sdk.Accept() if node.is_ready else sdk.Skip(node.read_as(Addressed).spec.provider)

    def handle_phase(self, cx: Context, job: Resource) -> Decision:
        return None  # type: ignore[return-value]

    def plan_rollout(self, cx: Context, job: Resource) -> None:
        return None

    def plan_task(self, cx: Context, job: Resource, stage: str, target: sdk.Target) -> list[sdk.Step]:
        if target.earlier:
            raise Error(f"it has run {target.earlier[0].name}")
        return [sdk.Step(stage, ObjectRun({"spec": {"node": target.node.name}}))]

    def read_step(self, cx: Context, job: Resource, step: sdk.ObjectStep) -> sdk.Reading:
        return sdk.Reading("NotStarted" if step.stopping else step.object["status"], message=step.node.name)


NODE = {"metadata": {"name": "edge-1"}, "spec": {"provider": "metal"}}


def test_settings_are_refused_by_an_unknown_key_or_by_the_plugin() -> None:
    with pytest.raises(Error, match="cannot read the settings: unknown field `maxError`, expected `maxErrors`"):
        Scene(Flash, {"maxError": 1}).check_settings()
    with pytest.raises(Error, match="there is no source"):
        Scene(Flash).check_settings()


def test_a_fetch_is_pending_until_the_scene_has_a_reply() -> None:
    scene = Scene(Flash, Settings(max_errors=2))
    job = scene.add({"metadata": {"name": "a"}})
    assert scene.passage(job) == sdk.Closed("Pending")
    scene.replies[sdk.Request("metrics", "/errors", (("job", "a"),))] = sdk.Answered(200, "2")
    assert scene.passage(job) == sdk.Open()


def test_a_rejected_node_job_is_rejected_through_its_nodes() -> None:
    scene = Scene(Flash)
    job = scene.add({"metadata": {"name": "a"}})
    assert scene.verdict(job, NODE) == sdk.Skip("metal")
    scene.patch(job, {"metadata": {"labels": {"bad": "typo"}}})
    assert (scene.rejection(job), scene.verdict(job, NODE)) == ("typo", sdk.Reject("typo"))


def test_an_object_step_is_planned_and_read() -> None:
    scene = Scene(Flash)
    job = scene.add({"metadata": {"name": "a"}})
    assert scene.steps(job, "flash", NODE) == [sdk.Step("flash", ObjectRun({"spec": {"node": "edge-1"}}))]
    with pytest.raises(Error, match="it has run Check"):
        scene.steps(job, "flash", NODE, [sdk.contract.StepResult("Check", "Succeeded", scene.now)])
    assert scene.reading(job, "flash", {"status": "Running"}, NODE) == sdk.Reading("Running", message="edge-1")
    assert scene.reading(job, "flash", {}, NODE, stopping=True).state == "NotStarted"


def test_a_handler_that_forgets_its_answer_is_named() -> None:
    scene = Scene(Flash)
    with pytest.raises(TypeError, match="handle_phase must return a Decision, not None"):
        scene.decide(scene.add({"metadata": {"name": "a"}}))
