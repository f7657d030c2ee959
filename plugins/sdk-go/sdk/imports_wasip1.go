package sdk

import (
	"strings"
	"structs"
	"time"
)

// The imports of wit/plugin.wit in the canonical ABI. An answer that is more than a number is written at an address.

//go:wasmimport phasegate:plugin/cluster@0.2.0 get
func clusterGet(apiVersion, kind string, hasNamespace bool, namespace, name string, answer address)

//go:wasmimport phasegate:plugin/cluster@0.2.0 list
func clusterList(apiVersion, kind string, hasNamespace bool, namespace, labels, fields string, answer address)

//go:wasmimport phasegate:plugin/cluster@0.2.0 progress
func clusterProgress(answer address)

//go:wasmimport phasegate:plugin/cluster@0.2.0 now
func clusterNow() uint64

//go:wasmimport phasegate:plugin/cluster@0.2.0 settings
func clusterSettings(answer address)

//go:wasmimport phasegate:plugin/cluster@0.2.0 is-served-as
func clusterIsServedAs() bool

//go:wasmimport phasegate:plugin/sources@0.2.0 configured
func sourcesConfigured(answer address)

//go:wasmimport phasegate:plugin/sources@0.2.0 fetch
func sourcesFetch(source, path string, query address, parameters uint32, answer address)

//go:wasmimport phasegate:plugin/log@0.2.0 write
func logWrite(level uint32, message string)

type wireSource struct {
	_                 structs.HostLayout
	name              span
	interval, timeout uint64
}

type wireResponse struct {
	_      structs.HostLayout
	status uint16
	body   span
	age    uint64
}

// wasmHost is the real host.
type wasmHost struct{}

func (wasmHost) Get(kind Kind, namespace, name string) []byte {
	answer := put(tagged[span]{})
	clusterGet(kind.APIVersion, kind.Kind, namespace != "", namespace, name, answer)
	return optionalDocument(answer)
}

func (wasmHost) List(query Query) [][]byte {
	answer := put(span{})
	kind := query.Kind
	clusterList(kind.APIVersion, kind.Kind, query.Namespace != "", query.Namespace, query.Labels, query.Fields, answer)
	return at[span](answer).documents()
}

func (wasmHost) Progress() []byte {
	answer := put(tagged[span]{})
	clusterProgress(answer)
	return optionalDocument(answer)
}

func (wasmHost) Now() time.Time { return time.UnixMilli(int64(clusterNow())).UTC() }

func (wasmHost) Settings() []byte {
	answer := put(span{})
	clusterSettings(answer)
	return at[span](answer).bytes()
}

func (wasmHost) IsServedAs() bool { return clusterIsServedAs() }

func (wasmHost) Sources() []Source {
	answer := put(span{})
	sourcesConfigured(answer)
	var sources []Source
	for _, source := range items[wireSource](*at[span](answer)) {
		interval, timeout := milliseconds(source.interval), milliseconds(source.timeout)
		sources = append(sources, Source{Name: source.name.text(), Interval: interval, Timeout: timeout})
	}
	return sources
}

func (wasmHost) Fetch(request Request) Reply {
	var pairs [][2]span
	for _, parameter := range request.Query {
		pairs = append(pairs, [2]span{putText(parameter.Name), putText(parameter.Value)})
	}
	query, answer := putItems(pairs), put(tagged[wireResponse]{})
	sourcesFetch(request.Source, request.Path, query.start, query.length, answer)
	reply := at[tagged[wireResponse]](answer)
	switch state := ReplyState(reply.tag); state {
	case ReplyAnswered:
		response := reply.value
		return Reply{State: state, Status: int(response.status), Body: response.body.text(), Age: milliseconds(response.age)}
	case ReplyFailed:
		return Reply{State: state, Reason: at[span](answer + wideValueOffset).text()}
	}
	return Reply{State: ReplyPending}
}

func (wasmHost) Log(level Level, message string) {
	logWrite(uint32(level), strings.ToValidUTF8(message, "\uFFFD"))
}

func optionalDocument(place address) []byte {
	if option := at[tagged[span]](place); option.tag == tagSome {
		return option.value.bytes()
	}
	return nil
}

func milliseconds(count uint64) time.Duration { return time.Duration(count) * time.Millisecond }
