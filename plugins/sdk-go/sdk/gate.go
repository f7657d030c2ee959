package sdk

import "time"

// Passage says whether a job may send work downstream. The zero value is open.
type Passage struct {
	Closed bool
	// Reason is shown to users.
	Reason string
	// Until is when to ask again even if nothing has changed.
	Until time.Time
}

// Open lets the job go on.
func Open() Passage { return Passage{} }

// Closed holds the job until it, or something that the call read, changes.
func Closed(reason string) Passage { return Passage{Closed: true, Reason: reason} }

// ClosedUntil is like [Closed], and the host also asks again at that time.
func ClosedUntil(reason string, until time.Time) Passage {
	return Passage{Closed: true, Reason: reason, Until: until}
}

// Ruling is what a [Verdict] says.
type Ruling uint8

// The rulings, in the order of the contract's variant.
const (
	Accepted Ruling = iota
	Deferred
	Skipped
	Rejected
)

// Verdict says whether a node qualifies for a job. The zero value accepts.
type Verdict struct {
	Ruling Ruling
	// Reason is shown to users.
	Reason string
	// Until is when to ask again about a deferred node even if nothing has changed.
	Until time.Time
}

// Accept lets the node have its task.
func Accept() Verdict { return Verdict{} }

// Defer says not now. The node keeps its place in the queue without taking a slot.
func Defer(reason string) Verdict { return Verdict{Ruling: Deferred, Reason: reason} }

// DeferUntil is like [Defer], and the host also asks again at that time.
func DeferUntil(reason string, until time.Time) Verdict {
	return Verdict{Ruling: Deferred, Reason: reason, Until: until}
}

// Skip says that there is nothing to do on the node, which is not a failure.
func Skip(reason string) Verdict { return Verdict{Ruling: Skipped, Reason: reason} }

// Reject counts as a failure.
func Reject(reason string) Verdict { return Verdict{Ruling: Rejected, Reason: reason} }
