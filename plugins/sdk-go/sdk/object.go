package sdk

import (
	"errors"
	"slices"
	"time"
)

// Object is any Kubernetes object. Only the fields that Spec and Status name are read.
type Object[Spec, Status any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   `json:"metadata"`
	Spec       Spec   `json:"spec,omitzero"`
	Status     Status `json:"status,omitzero"`
}

// Unread is a spec or a status that the plugin does not look at.
type Unread struct{}

// UnmarshalJSON takes any value.
func (*Unread) UnmarshalJSON([]byte) error { return nil }

// AnyObject is an object of which only the metadata is read, such as the job of most guards.
type AnyObject = Object[Unread, Unread]

// Metadata is what every object has.
type Metadata struct {
	Name                       string            `json:"name"`
	Namespace                  string            `json:"namespace,omitzero"`
	UID                        string            `json:"uid,omitzero"`
	ResourceVersion            string            `json:"resourceVersion,omitzero"`
	Generation                 int64             `json:"generation,omitzero"`
	Labels                     map[string]string `json:"labels,omitzero"`
	Annotations                map[string]string `json:"annotations,omitzero"`
	Finalizers                 []string          `json:"finalizers,omitzero"`
	OwnerReferences            []OwnerReference  `json:"ownerReferences,omitzero"`
	CreationTimestamp          time.Time         `json:"creationTimestamp,omitzero"`
	DeletionTimestamp          time.Time         `json:"deletionTimestamp,omitzero"`
	DeletionGracePeriodSeconds *int64            `json:"deletionGracePeriodSeconds,omitzero"`
}

// OwnerReference names an object with which another is deleted.
type OwnerReference struct {
	APIVersion         string `json:"apiVersion"`
	Kind               string `json:"kind"`
	Name               string `json:"name"`
	UID                string `json:"uid"`
	Controller         bool   `json:"controller,omitzero"`
	BlockOwnerDeletion bool   `json:"blockOwnerDeletion,omitzero"`
}

// Map is a JSON object, for writing an object or a patch without declaring its types.
type Map = map[string]any

// Ref is the target for an effect on the object, as it was read.
func (o *Object[Spec, Status]) Ref() ObjectRef {
	return ObjectRef{
		APIVersion:      o.APIVersion,
		Kind:            o.Kind,
		Namespace:       o.Namespace,
		Name:            o.Name,
		UID:             o.UID,
		ResourceVersion: o.ResourceVersion,
	}
}

// AsController is an entry for the owner references of an object that this one controls.
func (o *Object[Spec, Status]) AsController() OwnerReference {
	return OwnerReference{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID, Controller: true}
}

// IsControlledBy reports whether the object's controller has this UID.
func (m *Metadata) IsControlledBy(uid string) bool {
	return slices.ContainsFunc(m.OwnerReferences, func(owner OwnerReference) bool {
		return owner.Controller && owner.UID == uid
	})
}

// IsDeleting reports whether the object is being deleted.
func (m *Metadata) IsDeleting() bool { return !m.DeletionTimestamp.IsZero() }

// WithoutFinalizer is a patch that takes one finalizer off. For the manifest's own, the grants create and delete suffice.
func (m *Metadata) WithoutFinalizer(name string) Map {
	others := slices.DeleteFunc(append([]string{}, m.Finalizers...), func(held string) bool { return held == name })
	return Map{"metadata": Map{"finalizers": others}}
}

// String is like "Pod default/web".
func (r ObjectRef) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Node is a node that the host asks about.
type Node struct {
	Object[NodeSpec, NodeStatus]
	text []byte
}

// NodeSpec is the part of a node's spec that most plugins need.
type NodeSpec struct {
	Unschedulable bool `json:"unschedulable,omitzero"`
}

// NodeStatus is the part of a node's status that most plugins need.
type NodeStatus struct {
	Conditions []NodeCondition `json:"conditions,omitzero"`
	NodeInfo   NodeInfo        `json:"nodeInfo,omitzero"`
}

// NodeCondition is one of a node's conditions.
type NodeCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// NodeInfo is what the kubelet reports of its machine.
type NodeInfo struct {
	Architecture    string `json:"architecture"`
	KubeletVersion  string `json:"kubeletVersion"`
	OperatingSystem string `json:"operatingSystem"`
}

// IsReady reports whether the node's Ready condition is True.
func (n *Node) IsReady() bool {
	return slices.Contains(n.Status.Conditions, NodeCondition{Type: "Ready", Status: "True"})
}

// Decode reads the whole node into a type of the caller's, for fields that Node leaves out.
func (n *Node) Decode(into any) error {
	if n.text == nil {
		return errors.New("only a node that the host has passed to a handler can be decoded")
	}
	return decode(n.text, "the node", into)
}

func (n *Node) read(text []byte) error {
	n.text = text
	return decode(text, "the node", &n.Object)
}
