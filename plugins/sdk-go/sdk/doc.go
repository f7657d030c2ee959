// Package sdk is for writing Phasegate plugins in Go.
//
// A plugin is a [Guard], a [JobPlugin] or a [NodeJobPlugin] over the author's own types, which main hands to [Serve]:
//
//	var plugin = sdk.Guard[sdk.AnyObject, sdk.NoSettings]{
//		Manifest:           sdk.Manifest{Name: "freeze", Version: "0.1.0"},
//		CanDownstreamPhase: canDownstreamPhase,
//	}
//
//	func main() { sdk.Serve(plugin) }
//
// Each call runs in a fresh instance and can learn only what its [Context] tells it, so handlers are pure functions.
// Package sdktest runs them under go test, without Wasm.
package sdk
