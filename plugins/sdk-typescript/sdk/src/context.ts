// All that a handler can learn.

import type * as z from "zod";
import type { Kind, Progress, Refusal } from "./contract.ts";
import { displayName, type KubeObject, readObject } from "./object.ts";
import { parse } from "./schema.ts";

export type Level = "debug" | "info" | "warn" | "error";

export interface Name extends Kind {
  namespace?: string | undefined;
  name: string;
}

/** Selectors are written as kubectl takes them. What is left out matches everything. */
export interface Query extends Kind {
  namespace?: string | undefined;
  labels?: string | undefined;
  fields?: string | undefined;
}

/** What a plugin may know of a source. Its URL and credentials stay with the host. */
export interface Source {
  name: string;
  intervalMs: number;
  timeoutMs: number;
}

/** An HTTP GET below a source's URL. The host escapes the path and the query, so both are plain text here. */
export interface SourceRequest {
  source: string;
  path: string;
  query?: [name: string, value: string][];
}

/** `answered` has a response with any status, and `ageMs` is the time since its request was sent. */
export type SourceReply =
  | { state: "pending" }
  | { state: "answered"; status: number; body: string; ageMs: number }
  | { state: "failed"; reason: string };

/** The host's imports, or a test's stand-in. Documents are JSON text. */
export interface Host {
  get(name: Name): string | undefined;
  list(query: Query): string[];
  progress(): string | undefined;
  now(): Date;
  settings(): string;
  isServedAs(): boolean;
  sources(): Source[];
  fetch(request: SourceRequest): SourceReply;
  log(level: Level, message: string): void;
}

/**
 * The cluster, the time and the operator's settings, for one call.
 *
 * Every read is a subscription: the host calls again when its answer changes. A read throws only if an object does
 * not fit the schema given.
 */
export class Context<Settings = unknown> {
  readonly #host: Host;
  readonly settings: Settings;
  /** The effects of this job's previous decision that the API server refused. */
  readonly refused: Refusal[];

  constructor(host: Host, settings: Settings, refused: Refusal[]) {
    this.#host = host;
    this.settings = settings;
    this.refused = refused;
  }

  /** Constant within a call. Time passing wakes nobody: ask for that with `wakeAt` or `until`. */
  now(): Date {
    return this.#host.now();
  }

  /** `schema` describes the fields that you read beside `metadata`. */
  get<Fields extends object = object>(name: Name, schema?: z.ZodType<Fields>): (KubeObject & Fields) | undefined {
    const json = this.#host.get(name);
    return json === undefined ? undefined : read(json, schema);
  }

  /** Sorted by namespace and name. `schema` describes the fields that you read beside `metadata`. */
  list<Fields extends object = object>(query: Query, schema?: z.ZodType<Fields>): (KubeObject & Fields)[] {
    return this.#host.list(query).map((json) => read(json, schema));
  }

  /** This job's rollout, once it has one. */
  progress(): Progress | undefined {
    const json = this.#host.progress();
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Whether `serveAs` has moved this plugin's kinds to another API group. */
  isServedAs(): boolean {
    return this.#host.isServedAs();
  }

  /** The sources that the operator has configured, by name. */
  sources(): Source[] {
    return this.#host.sources();
  }

  /** The latest reply to a request under one of the sources. It never waits: the host fetches in the background. */
  fetch(request: SourceRequest): SourceReply {
    return this.#host.fetch(request);
  }

  /** Writes a line for `phasegate plugin logs`. */
  log(level: Level, message: string): void {
    this.#host.log(level, message);
  }
}

function read<Fields>(json: string, schema: z.ZodType<Fields> | undefined): KubeObject & Fields {
  const object = readObject(json);
  const fields = schema && parse(schema, object, displayName(object));
  return { ...object, ...(fields as Fields), metadata: object.metadata };
}
