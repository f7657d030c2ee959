// Objects in memory, which change as they would in an API server.

import type { Name } from "../context.ts";
import type { ObjectRef } from "../contract.ts";
import { copy, isEqual, isRecord } from "../json.ts";
import { type KubeObject, type Metadata, readObject, referenceTo } from "../object.ts";

/** An object as a test writes it. */
export interface Draft {
  apiVersion?: string;
  kind?: string;
  metadata: Partial<Metadata> & { name: string };
  [field: string]: unknown;
}

export class Store {
  now = new Date(1_800_000_000_000);
  readonly #objects = new Map<string, KubeObject>();
  #version = 0;

  /** Grows with each change. */
  get version(): number {
    return this.#version;
  }

  /** Stores an object, giving it a UID and a creation time if it has none. */
  add(draft: Draft): ObjectRef {
    const object = readObject(JSON.stringify(draft));
    object.metadata.resourceVersion = String(++this.#version);
    object.metadata.uid ||= `uid-${this.#version}`;
    object.metadata.creationTimestamp ??= this.now.toISOString();
    const reference = referenceTo(object);
    this.#objects.set(keyOf(reference), object);
    return reference;
  }

  /** A copy of the object of that kind, namespace and name as it is now. */
  object(name: Name): KubeObject | undefined {
    const object = this.#objects.get(keyOf(name));
    return object && copy(object);
  }

  /** The first object of that kind and name in any namespace. */
  find(kind: string, name: string): KubeObject | undefined {
    return this.all(kind).find((object) => object.metadata.name === name);
  }

  /** Sorted by namespace and name. */
  all(kind: string): KubeObject[] {
    const entries = [...this.#objects].filter(([, object]) => object.kind === kind);
    return entries.sort(([left], [right]) => (left < right ? -1 : 1)).map(([, object]) => copy(object));
  }

  /** Applies a JSON merge patch, as another controller or a user would. */
  patch(name: Name, patch: unknown): void {
    this.change(name, (object) => merge(object, copy(patch)));
  }

  /** Deletes an object. One with finalizers stays, terminating, until they are gone. */
  delete(name: Name): void {
    const deletionTimestamp = this.existing(name).metadata.deletionTimestamp ?? this.now;
    this.patch(name, { metadata: { deletionTimestamp } });
  }

  advanceSeconds(seconds: number): void {
    this.now = new Date(this.now.getTime() + seconds * 1000);
  }

  protected existing(name: Name): KubeObject {
    const object = this.object(name);
    if (!object) throw new Error(`there is no ${name.kind} ${name.name}`);
    return object;
  }

  protected change(name: Name, change: (object: KubeObject) => unknown): void {
    const before = this.existing(name);
    const after = readObject(JSON.stringify(change(before)));
    if (after.metadata.deletionTimestamp && after.metadata.finalizers.length === 0) {
      this.#version++;
      this.#objects.delete(keyOf(name));
    } else if (!isEqual(after, before)) {
      this.add(after);
    }
  }
}

/** The separator sorts before every character of a name. */
function keyOf({ kind, namespace = "", name }: Name): string {
  return [kind, namespace, name].join(" ");
}

function merge(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(isRecord(target) ? Object.entries(target) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
