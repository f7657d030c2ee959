import assert from "node:assert/strict";
import { test } from "node:test";
import { type Decision, defineJob, type Job, parseLabelSelector } from "@phasegate/sdk";
import { Scene } from "@phasegate/sdk/testing";
import { readObject } from "../sdk/src/object.ts";
import { matcher } from "../sdk/src/testing/query.ts";

const job = { apiVersion: "example.com/v1", kind: "Test", transitions: { "": ["Running"] } };
const manifest = { name: "test", version: "1", job };

function settle(handlePhase: (job: Job) => Decision): void {
  const scene = new Scene(defineJob({ manifest, handlePhase: (_cx, job) => handlePhase(job) }));
  scene.settle(scene.addJob({ metadata: { name: "a" } }));
}

test("a phase that the manifest does not allow fails the test, and so does a job that never rests", () => {
  assert.throws(
    () => settle(() => ({ effects: [{ op: "set-status", status: { phase: "Done" } }] })),
    /from "" to "Done"/,
  );
  const restless = ({ metadata }: Job): Decision => ({
    effects: [{ op: "set-status", status: { seen: metadata.resourceVersion } }],
  });
  assert.throws(() => settle(restless), /still changing/);
});

test("a refusal drops the rest of its group, or without one all that follows, and reaches the next call", () => {
  const scene = new Scene(
    defineJob({ manifest, handlePhase: (cx) => ({ waits: cx.refused.map(({ code }) => ({ reason: `${code}` })) }) }),
  );
  const job = scene.addJob({ metadata: { name: "a" } });
  const pod = scene.add({ kind: "Pod", metadata: { name: "p" } });
  const event = (reason: string, group?: string) =>
    ({ op: "event", type: "Normal", reason, message: "", group }) as const;
  scene.refuse.push({ verb: "evict", name: "p", code: 429 });
  scene.apply(job, {
    effects: [
      { op: "evict", target: pod, group: "pod" },
      event("dropped", "pod"),
      event("kept"),
      { op: "patch-status", target: pod, patch: { phase: "Failed" } },
      { op: "delete", target: { ...pod, uid: "an earlier pod's" } },
      event("dropped", "other"),
    ],
  });
  assert.deepEqual(scene.events, [{ reason: "kept", message: "" }]);
  assert.deepEqual(scene.object(pod)?.status, { phase: "Failed" });
  assert.deepEqual(scene.decide(job), { waits: [{ reason: "429" }, { reason: "404" }] });
});

test("selectors match as in Kubernetes", () => {
  const metadata = { name: "p", namespace: "ml", labels: { zone: "a", "example.com/edge": "" } };
  const pod = readObject(JSON.stringify({ kind: "Pod", metadata, spec: { nodeName: "edge-1" } }));
  const matches = (query: object): boolean => matcher({ apiVersion: "v1", kind: "Pod", ...query })(pod);
  for (const labels of ["", "zone==a,example.com/edge=", "zone in (b, a),!gpu", "gpu!=yes"])
    assert.ok(matches({ labels }), labels);
  for (const labels of ["zone notin (a,b)", "gpu", "constructor", "zone!=a"]) assert.ok(!matches({ labels }), labels);
  for (const labels of ["a b", "a,", "=b", "a in (b", "a=b=c"])
    assert.equal(parseLabelSelector(labels), undefined, labels);
  assert.ok(matches({ namespace: "ml", fields: "spec.nodeName=edge-1,status.phase!=Failed,status.reason=" }));
  assert.ok(!matches({ fields: "spec.nodeName!=edge-1" }) && !matches({ namespace: "shop" }));
});
