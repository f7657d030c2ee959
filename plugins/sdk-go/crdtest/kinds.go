// Package crdtest holds the kinds from which the tests derive CRDs.
package crdtest

import (
	"encoding/json"
	"time"

	"phasegate.dev/sdk"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=bp;bps,categories={fleet}
// +kubebuilder:printcolumn:name="Mode, now",type=string,JSONPath=`.spec.mode`,priority=1
// +phasegate:alsoServes=v1beta1

// BackupPolicy uses every kind of marker.
type BackupPolicy = sdk.Object[Spec, Status]

// Spec is described.
// ---
// This line is not.
// +kubebuilder:validation:XValidation:rule="self.copies < 5 || self.mode == 'Slow'",message="many copies, so be slow"
type Spec struct {
	Common `json:",inline"`
	// How fast.
	// +kubebuilder:default=Fast
	Mode Mode `json:"mode,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10
	// +kubebuilder:default:=3
	// +optional
	Copies int32 `json:"copies"` // +kubebuilder:not=a marker of the next field
	// +kubebuilder:validation:Pattern=`^/[a-z,]*$`
	// +required
	Path *string `json:"path,omitempty"`
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:items:MaxLength=8
	// +kubebuilder:default={a,"1"}
	// +listType=set
	Tags []Tag `json:"tags,omitempty"`
	// +listType=map
	// +listMapKey=name
	Targets []struct {
		// Its name.
		Name string `json:"name"`
	} `json:"targets,omitempty"`
	// +kubebuilder:default={zone: 2}
	Limits  map[string]uint `json:"limits,omitempty"`
	Timeout sdk.Duration    `json:"timeout,omitempty"`
	Term    sdk.Requirement `json:"term,omitzero"`
	Size    Quantity        `json:"size,omitzero"`
	Values  sdk.Map         `json:"values,omitempty"`
	Raw     json.RawMessage `json:"raw,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Next    *Spec  `json:"next,omitempty"`
	Ignored string `json:"-"`
}

// Common is embedded.
type Common struct {
	Key []byte `json:"key"`
}

// Mode has a description that its field replaces.
// +kubebuilder:validation:Enum=Fast;Slow
type Mode string

// +kubebuilder:validation:MinLength=1

type Tag = string

// Quantity says what it is as Kubernetes' own does.
type Quantity struct{}

// OpenAPIV3OneOfTypes is read by the derivation.
func (Quantity) OpenAPIV3OneOfTypes() []string { return []string{"string", "number"} }

type Status struct {
	Since time.Time `json:"since,omitzero"`
}

type (
	// +kubebuilder:skip
	Foreign = sdk.Object[Spec, Status]

	Misspelt struct {
		// +kubebuilder:validation:Minimun=1
		A int `json:"a"`
	}
	Misplaced struct {
		// +kubebuilder:validation:Minimum=1
		A string `json:"a"`
	}
	BadDefault struct {
		// +kubebuilder:default=1.5
		A int `json:"a"`
	}
	Recursive struct {
		A []Recursive `json:"a"`
	}
	Untagged struct{ A int }
	Channel  struct {
		A chan int `json:"a"`
	}
)
