//go:build !wasip1

package sdk

import (
	"encoding/json"
	"fmt"
	"os"

	"phasegate.dev/sdk/internal/crd"
)

// Serve is all that main does. In a component, it hands the plugin to the host's call. Run natively, it prints the
// plugin's world and its CRD, which is how phasegate plugin build learns them.
func Serve(plugin Plugin) {
	description, err := describe(plugin.Exports())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// It gets a line of its own, whatever has been printed before.
	fmt.Printf("\n%s\n", description)
}

func describe(exports Exports) ([]byte, error) {
	if exports.Mistake != nil {
		return nil, exports.Mistake
	}
	crds := []Map{}
	if kind := exports.Manifest.Job; kind != nil && exports.HandlePhase != nil {
		definition, err := crd.Derive(kind.APIVersion, kind.Kind, exports.JobType)
		if err != nil {
			return nil, err
		}
		if definition != nil {
			crds = append(crds, definition)
		}
	}
	return json.Marshal(Map{"world": exports.World, "crds": crds})
}
