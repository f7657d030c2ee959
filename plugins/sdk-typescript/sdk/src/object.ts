// Kubernetes objects, and ways to name them.

import type { Kind, ObjectRef } from "./contract.ts";

export interface OwnerReference extends Kind {
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** Maps and lists that the object lacks are empty. */
export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  finalizers: string[];
  ownerReferences: OwnerReference[];
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
}

/** Any object. Give a read a schema for the types of its other fields. */
export interface KubeObject extends Kind {
  metadata: Metadata;
  [field: string]: unknown;
}

/** The whole Node is there, also the fields that have no type here. */
export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; [field: string]: unknown };
  status: {
    conditions?: { type: string; status: string }[];
    nodeInfo?: { architecture?: string; kubeletVersion?: string; operatingSystem?: string };
    [field: string]: unknown;
  };
}

export function readObject(json: string): KubeObject {
  const object = JSON.parse(json);
  const metadata = object.metadata ?? {};
  for (const field of ["name", "uid", "resourceVersion"]) metadata[field] ??= "";
  for (const field of ["labels", "annotations"]) metadata[field] ??= {};
  for (const field of ["finalizers", "ownerReferences"]) metadata[field] ??= [];
  return { apiVersion: "", kind: "", ...object, metadata };
}

export function readNode(json: string): Node {
  return { spec: {}, status: {}, ...readObject(json) };
}

/** The target for an effect on this object, as it was read. */
export function referenceTo({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { apiVersion, kind, namespace, name, uid, resourceVersion };
}

/** Such as `Pod ml/train`. */
export function displayName({ kind, metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`;
}

/** The owner that controls this object. */
export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences.find((owner) => owner.controller);
}

/** An entry for the `ownerReferences` of an object that this one controls. */
export function asController({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true };
}

/** A patch that takes one finalizer off. For the manifest's own, the grants `create` and `delete` suffice. */
export function withoutFinalizer(object: KubeObject, name: string): { metadata: { finalizers: string[] } } {
  return { metadata: { finalizers: object.metadata.finalizers.filter((held) => held !== name) } };
}

export function isReady(node: Node): boolean {
  return node.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}
