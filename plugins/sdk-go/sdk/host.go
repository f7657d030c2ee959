package sdk

import "time"

// Host is what a plugin imports: the real host, or a test's scene. Documents are JSON, and nil if they are absent.
// Handlers reach it through their [Context].
type Host interface {
	Get(kind Kind, namespace, name string) []byte
	List(query Query) [][]byte
	Progress() []byte
	Now() time.Time
	Settings() []byte
	IsServedAs() bool
	Sources() []Source
	Fetch(request Request) Reply
	Log(level Level, message string)
}

// Query is a list request. Selectors are written as kubectl takes them, and what is empty matches everything.
type Query struct {
	Kind      Kind
	Namespace string
	Labels    string
	Fields    string
}

// Source is what a plugin may know of one of the operator's sources. Its URL and credentials stay with the host.
type Source struct {
	Name string
	// Interval is the time from the end of one fetch to the start of the next.
	Interval time.Duration
	// Timeout is the longest that one fetch takes.
	Timeout time.Duration
}

// Request is an HTTP GET below a source's URL. The host escapes the path and the query, so both are plain text.
type Request struct {
	Source string
	Path   string
	Query  []Parameter
}

// RequestAt is a request for a whole URL, from whichever source has it. It follows no redirect: the body of one is the
// URL that it leads to. If no source has the URL, the reply is a failure that says so.
func RequestAt(url string) Request { return Request{Path: url} }

// Parameter is one pair of a request's query.
type Parameter struct{ Name, Value string }

// Reply is what has come of the latest fetch of a request. The zero value is pending.
type Reply struct {
	State ReplyState
	// Status, Body and Age are those of an answer. Its age is the time since its request was sent.
	Status int
	Body   string
	Age    time.Duration
	// Reason is why a fetch got no response.
	Reason string
}

// ReplyState tells the replies apart.
type ReplyState uint8

// The states, in the order of the contract's variant.
const (
	// ReplyPending says that the first fetch has not ended yet.
	ReplyPending ReplyState = iota
	// ReplyAnswered is a response with any status.
	ReplyAnswered
	ReplyFailed
)

// Level is the weight of a log line.
type Level uint8

// The levels, in the order of the contract's enum.
const (
	LevelDebug Level = iota
	LevelInfo
	LevelWarn
	LevelError
)
