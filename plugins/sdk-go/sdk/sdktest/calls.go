package sdktest

import "phasegate.dev/sdk"

// CheckSettings is what the host asks when it loads the plugin. Like the other single calls, it applies nothing.
func (s *Scene) CheckSettings() error { return s.exports.CheckSettings(host{s}) }

// Passage calls CanDownstreamPhase.
func (s *Scene) Passage(job sdk.ObjectRef) (sdk.Passage, error) {
	s.t.Helper()
	s.needs(s.exports.CanDownstreamPhase != nil, "gate")
	return s.exports.CanDownstreamPhase(host{s}, s.text(s.stored(job)))
}

// Rejection calls RejectJob.
func (s *Scene) Rejection(job sdk.ObjectRef) (string, error) {
	s.t.Helper()
	s.needs(s.exports.RejectJob != nil, "gate")
	return s.exports.RejectJob(host{s}, s.text(s.stored(job)))
}

// Verdict asks about one node.
func (s *Scene) Verdict(job sdk.ObjectRef, node any) (sdk.Verdict, error) {
	s.t.Helper()
	s.needs(s.exports.ValidateNodes != nil, "gate")
	verdicts, err := s.exports.ValidateNodes(host{s}, s.frozen(job), [][]byte{s.text(node)})
	if err != nil {
		return sdk.Verdict{}, err
	}
	if len(verdicts) != 1 {
		s.t.Fatalf("the plugin gave %d verdicts for one node", len(verdicts))
	}
	return verdicts[0], nil
}

// Plan calls PlanRollout.
func (s *Scene) Plan(job sdk.ObjectRef) (*sdk.Plan, error) {
	s.t.Helper()
	s.needs(s.exports.PlanRollout != nil, "node tasks")
	return s.exports.PlanRollout(host{s}, s.text(s.stored(job)))
}

// Steps calls PlanTask for a node that has these results from earlier stages.
func (s *Scene) Steps(job sdk.ObjectRef, stage string, node any, earlier ...sdk.StepResult) ([]sdk.Step, error) {
	s.t.Helper()
	s.needs(s.exports.PlanTasks != nil, "node tasks")
	return s.exports.PlanTasks(host{s}, s.frozen(job), stage)(s.text(node), s.text(earlier))
}

// Reading calls ReadStep with the object of the named step.
func (s *Scene) Reading(job sdk.ObjectRef, step string, object, node any, stopping bool) (sdk.Reading, error) {
	s.t.Helper()
	s.needs(s.exports.ReadStep != nil, "node tasks")
	return s.exports.ReadStep(host{s}, s.frozen(job), step, s.text(object), s.text(node), stopping)
}

// Decide calls HandlePhase, or Finalize if the job is being deleted. Only a Finalize that is done gives nil.
func (s *Scene) Decide(job sdk.ObjectRef) (*sdk.Decision, error) {
	s.t.Helper()
	s.needs(s.exports.HandlePhase != nil, "phases")
	var refused [][]byte
	for _, refusal := range s.refused[job.UID] {
		refused = append(refused, s.text(refusal))
	}
	if Get[sdk.AnyObject](s, job).IsDeleting() {
		return s.exports.Finalize(host{s}, s.text(s.stored(job)), refused)
	}
	decision, err := s.exports.HandlePhase(host{s}, s.text(s.stored(job)), refused)
	return &decision, err
}

// frozen is the job as a rollout keeps it.
func (s *Scene) frozen(job sdk.ObjectRef) []byte {
	s.t.Helper()
	object := *Get[sdk.Map](s, job)
	delete(object, "status")
	return s.text(object)
}

func (s *Scene) needs(has bool, part string) {
	s.t.Helper()
	if !has {
		s.t.Fatalf("a %s has no %s", s.exports.World, part)
	}
}
