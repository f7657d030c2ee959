// The globals that ordinary code expects and QuickJS lacks, or would freeze. This runs before the author's modules.
//
// A component is a snapshot, taken after all modules have been evaluated. Until then no import can be called.

import random from "wasi:random/random@0.2.0";
import type { Level } from "../context.ts";
import { host } from "./host.ts";
import { Utf8Decoder, Utf8Encoder } from "./text.ts";

let isCalled = false;

/** Marks the end of the build: the host is there from now on. */
export function enterCall(): void {
  isCalled = true;
}

function show(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value instanceof Map || value instanceof Set ? [...value] : value);
  } catch {
    return "[an object that cannot be JSON]";
  }
}

function logger(level: Level): (...values: unknown[]) => void {
  return (...values) => {
    if (isCalled) host.log(level, values.map(show).join(" "));
  };
}

// The engine's generator is seeded during the build, so every call of every job would get the same numbers.
const buildTimeRandom = Math.random;
Math.random = () => (isCalled ? Number(random.getRandomU64() >> 11n) / 2 ** 53 : buildTimeRandom());

function getRandomValues<View extends ArrayBufferView>(view: View): View {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  bytes.set(bytes.map(() => Math.random() * 256));
  return view;
}

function randomUUID(): string {
  const digit = (kind: string): number => Math.floor(kind === "x" ? Math.random() * 16 : 8 + Math.random() * 4);
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (kind) => digit(kind).toString(16));
}

Object.assign(globalThis, {
  self: globalThis,
  console: {
    debug: logger("debug"),
    log: logger("info"),
    info: logger("info"),
    warn: logger("warn"),
    error: logger("error"),
  },
  crypto: { getRandomValues, randomUUID },
  // The engine would count from a reading of the build machine's clock. No time passes within a call.
  performance: { now: (): number => 0 },
  TextEncoder: Utf8Encoder,
  TextDecoder: Utf8Decoder,
});
