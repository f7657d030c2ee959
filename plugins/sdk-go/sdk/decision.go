package sdk

import "time"

// SetStatus replaces the status of the job being handled. Like the other effects, it panics on a value that cannot be
// JSON.
func (d *Decision) SetStatus(status any) {
	d.add(Effect{Op: EffectOpSetStatus, Status: snapshot(status)})
}

// Create creates an object, which needs a name.
func (d *Decision) Create(object any) {
	d.add(Effect{Op: EffectOpCreate, Object: snapshot(object)})
}

// Patch applies a JSON merge patch.
func (d *Decision) Patch(target ObjectRef, patch any) {
	d.add(Effect{Op: EffectOpPatch, Target: target, Patch: snapshot(patch)})
}

// PatchStatus applies a JSON merge patch to the target's status.
func (d *Decision) PatchStatus(target ObjectRef, patch any) {
	d.add(Effect{Op: EffectOpPatchStatus, Target: target, Patch: snapshot(patch)})
}

// Delete deletes an object. Its dependents are collected in the background.
func (d *Decision) Delete(target ObjectRef) {
	d.add(Effect{Op: EffectOpDelete, Target: target})
}

// Evict deletes a pod unless a disruption budget forbids it.
func (d *Decision) Evict(target ObjectRef) {
	d.add(Effect{Op: EffectOpEvict, Target: target})
}

// Event records an Event on the job being handled.
func (d *Decision) Event(eventType EventType, reason, message string) {
	d.add(Effect{Op: EffectOpEvent, Type: eventType, Reason: reason, Message: message})
}

// Wait tells users what a part of the job waits for. An empty subject is the job as a whole.
func (d *Decision) Wait(subject, reason string) {
	d.Waits = append(d.Waits, Wait{Subject: subject, Reason: reason})
}

// WaitFor is a wait that only a person can end. The reason says how.
func (d *Decision) WaitFor(needs Needs, subject, reason string) {
	d.Waits = append(d.Waits, Wait{Subject: subject, Reason: reason, Needs: needs})
}

// SetEndRun has a standing job's run with that goal start no further node. With interrupt, it also stops the changes
// that have begun.
func (d *Decision) SetEndRun(goal, reason string, interrupt bool) {
	d.EndRun = &EndRun{Goal: goal, Reason: reason, Interrupt: interrupt}
}

// WakeBy asks for another call at that time, unless an earlier one has been asked for.
func (d *Decision) WakeBy(deadline time.Time) {
	if !deadline.IsZero() && (d.WakeAt.IsZero() || deadline.Before(d.WakeAt)) {
		d.WakeAt = deadline
	}
}

// Append adds all that other holds.
func (d *Decision) Append(other Decision) {
	d.Effects = append(d.Effects, other.Effects...)
	d.Waits = append(d.Waits, other.Waits...)
	if other.EndRun != nil {
		d.EndRun = other.EndRun
	}
	d.ServedElsewhere = d.ServedElsewhere || other.ServedElsewhere
	d.WakeBy(other.WakeAt)
}

// AppendGroup adds all that other holds, with its effects in a group of their own. A failure drops only the rest of
// its group.
func (d *Decision) AppendGroup(group string, other Decision) {
	first := len(d.Effects)
	d.Append(other)
	for index := first; index < len(d.Effects); index++ {
		d.Effects[index].Group = group
	}
}

func (d *Decision) add(effect Effect) { d.Effects = append(d.Effects, effect) }
