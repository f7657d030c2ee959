import assert from "node:assert/strict";
import { test } from "node:test";
import { action, defineGuard, defineJob, defineNodeJob, displayName, isReady } from "@phasegate/sdk";
import { Scene } from "@phasegate/sdk/testing";
import * as z from "zod";
import { errorMessage } from "../sdk/src/calls.ts";

const manifest = { name: "test", version: "1" };
const job = { apiVersion: "example.com/v1", kind: "Test", transitions: { "": ["Running"], Running: ["Done"] } };
const status = z.object({ phase: z.string().optional(), count: z.int().default(0) });
const metadata = { name: "a" };
const node = { metadata: { name: "edge-1" } };

test("an unknown key of the settings is refused by name, at any depth and before a missing one", () => {
  const rule = z.object({ name: z.string() });
  const settings = z.object({
    label: z.string(),
    rules: z.array(z.union([z.string(), rule])).default([]),
    byKind: z
      .record(
        z.string(),
        rule.transform(({ name }) => name),
      )
      .optional(),
    free: z.looseObject({}).optional(),
  });
  const check = (given: unknown) => () => new Scene(defineGuard({ manifest, settings }), given).checkSettings();
  assert.throws(check({ lable: "a" }), /unknown field `lable`, expected `label` or `rules`/);
  assert.throws(check({ label: "a", constructor: 1 }), /unknown field `constructor`/);
  assert.throws(check({ label: "a", rules: ["b", { name: "c", when: 1 }] }), /unknown field `rules\[1\].when`/);
  assert.throws(check({ label: "a", byKind: { Pod: { name: "c", when: 1 } } }), /unknown field `byKind.Pod.when`/);
  assert.throws(check({ label: 1 }), /cannot read the settings: label: .*expected string/);
  assert.doesNotThrow(check({ label: "a", free: { any: 1 } }));
  assert.throws(() => new Scene(defineGuard({ manifest }), { a: 1 }).checkSettings(), /`a`, there are no fields/);
});

test("an Error is the contract's error, and a bug is not", () => {
  assert.equal(errorMessage(new Error("no nodes")), "no nodes");
  assert.equal(errorMessage(new SyntaxError("bad JSON")), "bad JSON");
  assert.throws(() => errorMessage(new TypeError("not a function")), TypeError);
  assert.throws(() => errorMessage({ code: 1 }));
});

test("an async handler is a type error and a crash, not a settled job", () => {
  // @ts-expect-error: a promise is no decision
  const scene = new Scene(defineJob({ manifest: { ...manifest, job }, handlePhase: async () => ({}) }));
  assert.throws(() => scene.decide(scene.addJob({ metadata })), /cannot be async/);
});

test("a rejected job has every node rejected, without a look at any", () => {
  const guard = defineGuard({
    manifest,
    spec: z.object({ version: z.string().optional() }),
    rejectJob: (_cx, { spec }) => (spec.version === "bad" ? "not cleared" : undefined),
    validateNode: (_cx, _job, node) => (isReady(node) ? "accept" : { skip: "not Ready" }),
  });
  const scene = new Scene(guard);
  const job = scene.addJob({ metadata });
  assert.deepEqual([scene.passage(job), scene.rejection(job)], ["open", undefined]);
  assert.deepEqual(scene.verdict(job, node), { skip: "not Ready" });
  assert.equal(scene.verdict(job, { ...node, status: { conditions: [{ type: "Ready", status: "True" }] } }), "accept");
  scene.patch(job, { spec: { version: "bad" } });
  assert.deepEqual([scene.rejection(job), scene.verdict(job, node)], ["not cleared", { reject: "not cleared" }]);
});

test("a status that reads back as the stored one is no write, unless it follows another", () => {
  const writesOf = (...statuses: z.input<typeof status>[]): number | undefined => {
    const effects = statuses.map((status) => ({ op: "set-status", status }) as const);
    const scene = new Scene(defineJob({ manifest: { ...manifest, job }, status, handlePhase: () => ({ effects }) }));
    return scene.decide(scene.addJob({ metadata, status: { phase: "Running" } }))?.effects?.length;
  };
  assert.equal(writesOf({ count: 0, phase: "Running" }), 0);
  assert.equal(writesOf({ phase: "Running" }, { phase: "Done" }), 1);
  assert.equal(writesOf({ phase: "Running", count: 1 }, { phase: "Running" }), 2);
  assert.throws(() => writesOf({ count: 0.5 }), /cannot read the new status: count/);
});

test("a job that does not fit names its field, can be failed, and can still be deleted", () => {
  const kind = {
    manifest: { ...manifest, job: { ...job, finalizer: "example.com/f" } },
    spec: z.object({ size: z.int() }),
  };
  const draft = { metadata, spec: { size: "large" } };
  const strict = new Scene(defineJob({ ...kind, handlePhase: () => ({}) }));
  assert.throws(() => strict.decide(strict.addJob(draft)), /cannot read the job: spec.size/);

  const finalized: unknown[] = [];
  const scene = new Scene(
    defineJob({
      ...kind,
      handlePhase: () => ({}),
      handleUnreadable: (_cx, _job, reason) => ({ waits: [{ reason }] }),
      finalize: (_cx, { spec }) => void finalized.push(spec),
    }),
  );
  const unreadable = scene.addJob(draft);
  assert.match(scene.settle(unreadable).waits?.[0]?.reason ?? "", /spec.size/);
  scene.delete(unreadable);
  assert.deepEqual(scene.object(unreadable)?.metadata.finalizers, ["example.com/f"]);
  scene.settle(unreadable);
  assert.deepEqual([scene.object(unreadable), finalized], [undefined, [undefined]]);
});

test("a read checks the fields that its schema names, and says which object does not fit", () => {
  const Pod = z.object({ spec: z.object({ nodeName: z.string().default("none") }) });
  const guard = defineGuard({
    manifest,
    rejectJob: (cx) =>
      cx
        .list({ apiVersion: "v1", kind: "Pod" }, Pod)
        .map((pod) => `${displayName(pod)} on ${pod.spec.nodeName}`)
        .join(),
  });
  const scene = new Scene(guard);
  const [job, pod] = [
    scene.addJob({ metadata }),
    scene.add({ kind: "Pod", metadata: { name: "p", namespace: "n" }, spec: {} }),
  ];
  assert.equal(scene.rejection(job), "Pod n/p on none");
  scene.patch(pod, { spec: { nodeName: 1 } });
  assert.throws(() => scene.rejection(job), /cannot read Pod n\/p: spec.nodeName/);
});

test("a source is pending until it has a reply, and a hold can name a time", () => {
  const guard = defineGuard({
    manifest,
    canDownstreamPhase(cx) {
      const reply = cx.fetch({ source: "metrics", path: "/up" });
      return reply.state === "answered" ? "open" : { closed: { reason: reply.state, until: cx.now() } };
    },
  });
  const scene = new Scene(guard);
  const job = scene.addJob({ metadata });
  scene.advanceSeconds(1);
  assert.deepEqual(scene.passage(job), { closed: { reason: "pending", until: new Date(1_800_000_001_000) } });
  scene.reply = () => ({ state: "answered", status: 200, body: "", ageMs: 0 });
  assert.equal(scene.passage(job), "open");
});

test("tasks and readings get the frozen job, the earlier results and the step", () => {
  const plugin = defineNodeJob({
    manifest: { ...manifest, job },
    status,
    handlePhase: () => ({}),
    planRollout: () => undefined,
    planTask: (_cx, job, stage, { earlier }) => [
      { name: `${stage} ${job.status.count} ${earlier[0]?.name}`, run: action("reboot", {}) },
    ],
    readStep: (_cx, _job, { name, object, stopping }) => ({
      state: stopping ? "NotStarted" : "Running",
      message: `${name} ${object.kind}`,
    }),
  });
  const scene = new Scene(plugin);
  const stored = scene.addJob({ metadata, status: { count: 7 } });
  const steps = scene.steps(stored, "last", node, [{ name: "Check", outcome: "Succeeded", finishedAt: "" }]);
  assert.deepEqual(steps, [{ name: "last 0 Check", run: { agent: { action: "reboot", input: {} } } }]);
  const reading = scene.reading(stored, { name: "Flash", object: { kind: "Firmware" }, node, stopping: true });
  assert.deepEqual(reading, { state: "NotStarted", message: "Flash Firmware" });
});
