package sdk

import (
	"encoding/json"
	"structs"
	"time"
)

// The exports of wit/plugin.wit in the canonical ABI. A string or a list comes as its address and length, and each
// function returns the address of its answer. A component gets only the functions of its world.

type wireHold struct {
	_      structs.HostLayout
	reason span
	until  tagged[uint64]
}

//go:wasmexport phasegate:plugin/about@0.2.0#describe
func exportDescribe() address {
	defer reportPanic()
	return put(putText(string(snapshot(served().Manifest))))
}

//go:wasmexport phasegate:plugin/about@0.2.0#check-settings
func exportCheckSettings() address {
	defer reportPanic()
	return put(result(span{}, served().CheckSettings(wasmHost{})))
}

//go:wasmexport phasegate:plugin/gate@0.2.0#can-downstream-phase
func exportCanDownstreamPhase(job address, jobLength uint32) address {
	defer reportPanic()
	passage, err := served().CanDownstreamPhase(wasmHost{}, document(job, jobLength))
	var answer tagged[tagged[wireHold]]
	if err != nil {
		place := put(answer)
		*at[uint8](place), *at[span](place + wideValueOffset) = tagError, putText(err.Error())
		return place
	}
	if passage.Closed {
		answer.value = tagged[wireHold]{tag: 1, value: hold(passage.Reason, passage.Until)}
	}
	return put(answer)
}

//go:wasmexport phasegate:plugin/gate@0.2.0#validate-nodes
func exportValidateNodes(job address, jobLength uint32, nodes address, count uint32) address {
	defer reportPanic()
	verdicts, err := served().ValidateNodes(wasmHost{}, document(job, jobLength), documents(nodes, count))
	answers := make([]tagged[wireHold], len(verdicts))
	for index, verdict := range verdicts {
		// The text of a skip or a reject lies where a hold has its reason.
		answers[index] = tagged[wireHold]{tag: uint8(verdict.Ruling), value: hold(verdict.Reason, verdict.Until)}
	}
	return put(result(putItems(answers), err))
}

//go:wasmexport phasegate:plugin/gate@0.2.0#reject-job
func exportRejectJob(job address, jobLength uint32) address {
	defer reportPanic()
	reason, err := served().RejectJob(wasmHost{}, document(job, jobLength))
	return putOptional(result(putText(reason), err), reason != "")
}

//go:wasmexport phasegate:plugin/phases@0.2.0#handle-phase
func exportHandlePhase(job address, jobLength uint32, refused address, count uint32) address {
	defer reportPanic()
	return put(jsonResult(served().HandlePhase(wasmHost{}, document(job, jobLength), documents(refused, count))))
}

//go:wasmexport phasegate:plugin/phases@0.2.0#finalize
func exportFinalize(job address, jobLength uint32, refused address, count uint32) address {
	defer reportPanic()
	decision, err := served().Finalize(wasmHost{}, document(job, jobLength), documents(refused, count))
	return putOptional(jsonResult(decision, err), decision != nil)
}

//go:wasmexport phasegate:plugin/node-tasks@0.2.0#plan-rollout
func exportPlanRollout(job address, jobLength uint32) address {
	defer reportPanic()
	plan, err := served().PlanRollout(wasmHost{}, document(job, jobLength))
	return putOptional(jsonResult(plan, err), plan != nil)
}

//go:wasmexport phasegate:plugin/node-tasks@0.2.0#plan-tasks
func exportPlanTasks(job address, jobLength uint32, stage string, targets address, count uint32) address {
	defer reportPanic()
	planTask := served().PlanTasks(wasmHost{}, document(job, jobLength), stage)
	answers := make([]tagged[span], count)
	for index, target := range items[[2]span](span{start: targets, length: count}) {
		steps, err := planTask(target[0].bytes(), target[1].bytes())
		// No steps are an empty list, of which the host's refusal makes sense, and not null.
		answers[index] = jsonResult(append([]Step{}, steps...), err)
	}
	return put(putItems(answers))
}

//go:wasmexport phasegate:plugin/node-tasks@0.2.0#read-step
func exportReadStep(job address, jobLength uint32, name, object, node string, stopping bool) address {
	defer reportPanic()
	readStep := served().ReadStep
	return put(jsonResult(readStep(wasmHost{}, document(job, jobLength), name, []byte(object), []byte(node), stopping)))
}

func document(start address, length uint32) []byte { return span{start: start, length: length}.bytes() }

func documents(start address, count uint32) [][]byte {
	return span{start: start, length: count}.documents()
}

func hold(reason string, until time.Time) wireHold {
	hold := wireHold{reason: putText(reason)}
	if !until.IsZero() {
		hold.until = tagged[uint64]{tag: tagSome, value: uint64(max(until.UnixMilli(), 0))}
	}
	return hold
}

// result is a string or a list, or an error.
func result(value span, err error) tagged[span] {
	if err != nil {
		return tagged[span]{tag: tagError, value: putText(err.Error())}
	}
	return tagged[span]{value: value}
}

func jsonResult(value any, err error) tagged[span] {
	if err != nil {
		return result(span{}, err)
	}
	text, err := json.Marshal(value)
	return result(putItems(text), err)
}

// putOptional makes a result<option<string>, string> of a result<string, string>.
func putOptional(result tagged[span], isPresent bool) address {
	var answer tagged[tagged[span]]
	if isPresent {
		answer.value = tagged[span]{tag: tagSome, value: result.value}
	}
	place := put(answer)
	if result.tag == tagError {
		*at[tagged[span]](place) = result
	}
	return place
}
