package sdktest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"phasegate.dev/sdk"
)

// maxPasses is more than any job needs to come to rest.
const maxPasses = 100

// Settle decides and applies until nothing changes, and returns the last decision. The test fails if a handler does, if
// it asks for a phase that the manifest does not allow, or if the job never comes to rest.
func (s *Scene) Settle(job sdk.ObjectRef) sdk.Decision {
	s.t.Helper()
	for range maxPasses {
		version, refused := s.version, s.refused[job.UID]
		if decision := s.Pass(job); version == s.version && slices.Equal(refused, s.refused[job.UID]) {
			return decision
		}
	}
	s.t.Fatalf("%s is still changing after %d passes", job, maxPasses)
	return sdk.Decision{}
}

// Pass is one pass of the job loop: it holds or drops the finalizer, decides, and applies the decision.
func (s *Scene) Pass(job sdk.ObjectRef) sdk.Decision {
	s.t.Helper()
	s.needs(s.exports.HandlePhase != nil, "phases")
	if !s.Has(job) {
		return sdk.Decision{}
	}
	if !Get[sdk.AnyObject](s, job).IsDeleting() {
		s.holdFinalizer(job, true)
	}
	decision, err := s.Decide(job)
	if err != nil {
		s.t.Fatalf("%s: %v", job, err)
	}
	if decision == nil {
		s.holdFinalizer(job, false)
		return sdk.Decision{}
	}
	s.checkTransitions(job, decision.Effects)
	s.Apply(job, *decision)
	return *decision
}

// Apply runs a decision's effects in the order, and with the refusals, that the host would. To play a crash, cut the
// effects short first.
func (s *Scene) Apply(job sdk.ObjectRef, decision sdk.Decision) {
	s.t.Helper()
	var refused []sdk.Refusal
	stoppedGroups := map[string]bool{}
	for _, effect := range decision.Effects {
		if stoppedGroups[""] || stoppedGroups[effect.Group] {
			continue
		}
		if refusal := s.refusal(effect); refusal != nil {
			refused, stoppedGroups[effect.Group] = append(refused, *refusal), true
			continue
		}
		switch effect.Op {
		case sdk.EffectOpSetStatus:
			s.change(job, func(object sdk.Map) { object["status"] = convert[any](s, effect.Status) })
		case sdk.EffectOpCreate:
			s.Add(effect.Object)
		case sdk.EffectOpPatch:
			s.Patch(effect.Target, effect.Patch)
		case sdk.EffectOpPatchStatus:
			s.Patch(effect.Target, sdk.Map{"status": effect.Patch})
		case sdk.EffectOpDelete, sdk.EffectOpEvict:
			s.Delete(effect.Target)
		case sdk.EffectOpEvent:
			s.Events = append(s.Events, effect)
		default:
			s.t.Fatalf("a scene cannot apply the effect %q", effect.Op)
		}
	}
	s.refused[job.UID] = refused
}

func (s *Scene) refusal(effect sdk.Effect) *sdk.Refusal {
	s.t.Helper()
	if effect.Op == sdk.EffectOpSetStatus || effect.Op == sdk.EffectOpEvent {
		return nil
	}
	// Each of the other effects is named after its verb.
	refusal := sdk.Refusal{Verb: sdk.Verb(effect.Op), Target: effect.Target}
	isCreate := effect.Op == sdk.EffectOpCreate
	if isCreate {
		refusal.Target = s.refOf(effect.Object)
	}
	if s.Refuse != nil {
		refusal.Code = s.Refuse(refusal.Verb, refusal.Target)
	}
	switch {
	case refusal.Code != 0:
		refusal.Reason = "Refused"
	case isCreate && s.Has(refusal.Target):
		refusal.Code, refusal.Reason = 409, "AlreadyExists"
	case !isCreate && (!s.Has(refusal.Target) || s.refOf(s.stored(refusal.Target)).UID != refusal.Target.UID):
		refusal.Code, refusal.Reason = 404, "NotFound"
	default:
		return nil
	}
	refusal.Message = fmt.Sprintf("%s of %s: %s", refusal.Verb, refusal.Target, refusal.Reason)
	return &refusal
}

func (s *Scene) checkTransitions(job sdk.ObjectRef, effects []sdk.Effect) {
	s.t.Helper()
	kind := s.exports.Manifest.Job
	keys := strings.Split(cmp.Or(kind.PhaseField, "/status/phase"), "/")[1:]
	phase := textAt(s.stored(job), keys)
	for _, effect := range effects {
		if effect.Op != sdk.EffectOpSetStatus {
			continue
		}
		next := textAt(sdk.Map{"status": convert[any](s, effect.Status)}, keys)
		if next != phase && !slices.Contains(kind.Transitions[phase], next) {
			s.t.Fatalf("the manifest has no transition from %q to %q", phase, next)
		}
		phase = next
	}
}

func (s *Scene) holdFinalizer(job sdk.ObjectRef, hold bool) {
	s.t.Helper()
	name, known := s.exports.Manifest.Job.Finalizer, Get[sdk.AnyObject](s, job)
	switch {
	case name == "" || slices.Contains(known.Finalizers, name) == hold:
	case hold:
		s.Patch(job, sdk.Map{"metadata": sdk.Map{"finalizers": append(known.Finalizers, name)}})
	default:
		s.Patch(job, known.WithoutFinalizer(name))
	}
}
