// The real host, behind the interface that a Scene also implements.

import cluster from "phasegate:plugin/cluster@0.2.0";
import log from "phasegate:plugin/log@0.2.0";
import sources from "phasegate:plugin/sources@0.2.0";
import type { Host } from "../context.ts";

export const host: Host = {
  get: ({ apiVersion, kind, namespace, name }) =>
    cluster.get({ apiVersion, kind }, namespace ?? null, name) ?? undefined,
  list: ({ apiVersion, kind, namespace, labels = "", fields = "" }) =>
    cluster.list({ kind: { apiVersion, kind }, namespace: namespace ?? null, labels, fields }),
  progress: () => cluster.progress() ?? undefined,
  now: () => new Date(Number(cluster.now())),
  settings: () => cluster.settings(),
  isServedAs: () => cluster.isServedAs(),
  sources: () =>
    sources
      .configured()
      .map(({ name, interval, timeout }) => ({ name, intervalMs: Number(interval), timeoutMs: Number(timeout) })),
  fetch({ source, path, query = [] }) {
    const reply = sources.fetch({ source, path, query });
    if (reply.tag === "pending") return { state: "pending" };
    if (reply.tag === "failed") return { state: "failed", reason: reply.val };
    return { state: "answered", status: reply.val.status, body: reply.val.body, ageMs: Number(reply.val.age) };
  },
  log: (level, message) => log.write(level, message.toWellFormed()),
};
