import assert from "node:assert/strict";
import { test } from "node:test";
import { defineGuard, defineJob } from "@phasegate/sdk";
import * as z from "zod";
import { crdsOf, structuralSchema } from "../sdk/build/crd.ts";
import { valueAt } from "../sdk/src/json.ts";

const KEEPS_ALL = { "x-kubernetes-preserve-unknown-fields": true };
const STRING = { type: "string" };

test("each kind of schema becomes a structural one", () => {
  const named = z.object({ a: z.string() }).meta({ id: "Named" });
  const cases: [z.ZodType, object][] = [
    [z.string().default("a").describe("Why."), { ...STRING, description: "Why." }],
    [z.string().nullable(), { ...STRING, nullable: true }],
    [z.string().regex(/^a+$/).max(3), { ...STRING, pattern: "^a+$", maxLength: 3 }],
    [z.string().regex(/^a+$/i), STRING],
    [z.string().regex(/^(?!a)/), STRING],
    [z.string().transform(Number), STRING],
    [z.iso.datetime(), { ...STRING, format: "date-time" }],
    [z.int().positive(), { type: "integer", minimum: 0, exclusiveMinimum: true }],
    [z.union([z.literal("a"), z.enum(["b", "c"])]), { ...STRING, enum: ["a", "b", "c"] }],
    [z.union([z.int(), z.string()]), { "x-kubernetes-int-or-string": true }],
    [z.union([z.boolean(), z.string()]), KEEPS_ALL],
    [z.union([z.object({ a: z.int() }), z.object({ b: z.int() })]), { type: "object", ...KEEPS_ALL }],
    [z.unknown(), KEEPS_ALL],
    [z.array(z.unknown()), { type: "array", items: KEEPS_ALL }],
    [z.record(z.string(), z.string()), { type: "object", additionalProperties: STRING }],
    [z.record(z.string(), z.unknown()), { type: "object", ...KEEPS_ALL }],
    [z.strictObject({ a: z.string().optional() }), { type: "object", properties: { a: STRING } }],
    [z.looseObject({ a: z.string().optional() }), { type: "object", properties: { a: STRING }, ...KEEPS_ALL }],
    [named.describe("Mine."), { type: "object", description: "Mine.", properties: { a: STRING }, required: ["a"] }],
  ];
  for (const [field, expected] of cases) {
    assert.deepEqual(structuralSchema(z.object({ field }), "spec").properties?.field, expected);
  }
});

test("a schema that no CRD can hold is refused with its cause", () => {
  assert.throws(() => structuralSchema(z.object({ at: z.date() }), "status"), /status cannot go into a CRD: Date/);
  const tree: z.ZodType = z.object({ children: z.lazy(() => z.array(tree)) });
  assert.throws(() => structuralSchema(tree, "spec"), /spec cannot go into a CRD: Cycle/);
});

test("a kind's CRD stores its own version, and a guard has none", () => {
  const manifest = { name: "a", version: "1" };
  const job = { apiVersion: "example.com/v2", kind: "Backup", transitions: {} };
  const options = { plural: "backups", scope: "Cluster" as const, alsoServes: ["v1"] };
  const [crd] = crdsOf(defineJob({ manifest: { ...manifest, job }, crd: options, handlePhase: () => ({}) }));
  assert.equal(valueAt(crd, ["metadata", "name"]), "backups.example.com");
  const versions = valueAt(crd, ["spec", "versions"]) as { name: string; storage: boolean }[];
  assert.deepEqual(Object.fromEntries(versions.map(({ name, storage }) => [name, storage])), { v1: false, v2: true });
  assert.deepEqual(crdsOf(defineGuard({ manifest })), []);
});
