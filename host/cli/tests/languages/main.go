// A test guard that does what its job's name says.
package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"phasegate.dev/sdk"
)

type context = sdk.Context[sdk.NoSettings]

var plugin = sdk.Guard[sdk.AnyObject, sdk.NoSettings]{
	Manifest:           sdk.Manifest{Name: "ordinary", Version: "0.1.0"},
	CanDownstreamPhase: canDownstreamPhase,
	RejectJob: func(_ *context, job *sdk.AnyObject) (string, error) {
		return map[string]string{"reject": "never"}[job.Name], nil
	},
}

func main() { sdk.Serve(plugin) }

func canDownstreamPhase(cx *context, job *sdk.AnyObject) (sdk.Passage, error) {
	switch job.Name {
	case "clock":
		time.Sleep(time.Hour)
		return sdk.Closed(time.Now().Format(time.RFC3339)), nil
	case "print":
		fmt.Println("hello é")
	case "random":
		fmt.Println("drew", rand.Uint64())
	case "fetch":
		reply := cx.Fetch(sdk.Request{Source: "shop", Path: "stock"})
		return sdk.Closed(fmt.Sprint(reply.Status, " ", reply.Body)), nil
	case "crash":
		return sdk.Closed(job.Finalizers[0]), nil // This line crashes.
	}
	return sdk.Open(), nil
}
