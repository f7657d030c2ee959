"""What `handle_phase` and `finalize` return."""

from dataclasses import replace
from datetime import datetime
from typing import Self

from . import contract
from .codec import encode
from .contract import Effect, EndRun, EventType, Needs, ObjectRef, Wait
from .objects import Resource


class Decision(contract.Decision):
    """What to do about a job now. An empty one means that the job is settled.

    Each method returns the decision, so calls chain. A status, object or patch is a dataclass or plain JSON data, and
    is copied at once.
    """

    def set_status(self, status: object) -> Self:
        """Replaces the job's status. One that equals the stored status is not written."""
        return self._add(contract.SetStatusEffect(encode(status)))

    def create(self, resource: object) -> Self:
        return self._add(contract.CreateEffect(encode(resource)))

    def patch(self, target: Resource | ObjectRef, patch: object) -> Self:
        """Applies a JSON merge patch."""
        return self._add(contract.PatchEffect(_reference(target), encode(patch)))

    def patch_status(self, target: Resource | ObjectRef, patch: object) -> Self:
        """Applies a JSON merge patch to the target's `status`."""
        return self._add(contract.PatchStatusEffect(_reference(target), encode(patch)))

    def delete(self, target: Resource | ObjectRef) -> Self:
        return self._add(contract.DeleteEffect(_reference(target)))

    def evict(self, pod: Resource | ObjectRef) -> Self:
        """Deletes a pod unless a disruption budget forbids it."""
        return self._add(contract.EvictEffect(_reference(pod)))

    def event(self, event_type: EventType, reason: str, message: str) -> Self:
        """Records an Event on the job."""
        return self._add(contract.EventEffect(event_type, reason, message))

    def wait(self, reason: str, *, subject: str = "", needs: Needs | None = None) -> Self:
        """Tells users what the job, or `subject` within it, waits for. With `needs`, only a person can end the wait."""
        self.waits.append(Wait(reason, subject=subject, needs=needs))
        return self

    def set_end_run(self, goal: str, reason: str, *, interrupt: bool = False) -> Self:
        """Has a standing job's run with that goal start no further node. `interrupt` also stops what has begun."""
        self.end_run = EndRun(goal, reason, interrupt=interrupt)
        return self

    def wake_by(self, time: datetime) -> Self:
        """Asks for a call at the earliest of all times given, even if nothing that was read has changed."""
        self.wake_at = min(time, self.wake_at or time)
        return self

    def append(self, other: "Decision", group: str | None = None) -> Self:
        """Adds all that `other` holds. In a `group`, an effect that fails drops only the rest of that group."""
        self.effects += [replace(effect, group=group or effect.group) for effect in other.effects]
        self.waits += other.waits
        self.end_run = other.end_run or self.end_run
        self.served_elsewhere |= other.served_elsewhere
        return self.wake_by(other.wake_at) if other.wake_at else self

    def _add(self, effect: Effect) -> Self:
        self.effects.append(effect)
        return self


def _reference(target: Resource | ObjectRef) -> ObjectRef:
    return target.reference() if isinstance(target, Resource) else target
