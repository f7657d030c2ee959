// The busy-nodes guard in JavaScript: it defers nodes while they run pods with a given label.

import { list, settings } from "phasegate:plugin/cluster@0.1.0";

/** @typedef {{ metadata: { name: string, namespace: string }, spec?: { nodeName?: string } }} Pod */

const POD = { apiVersion: "v1", kind: "Pod" };

/** @type {typeof import("phasegate:plugin/about@0.1.0")} */
export const about = {
  describe() {
    return JSON.stringify({
      name: "busy-nodes",
      version: "0.1.0",
      description: "Defers nodes that run labelled pods",
      grants: { resources: [{ ...POD, verbs: ["list"] }] },
    });
  },

  // A thrown string is the `err` of a WIT result.
  checkSettings() {
    /** @type {Record<string, unknown>} */
    const { podLabel, ...others } = JSON.parse(settings());
    for (const key of Object.keys(others)) {
      throw `unknown field \`${key}\`, expected \`podLabel\``;
    }
    if (typeof podLabel !== "string" || !/^[\w./-]+(=[\w.-]*)?$/.test(podLabel)) {
      throw "podLabel must be key or key=value";
    }
  },
};

/** @type {typeof import("phasegate:plugin/gate@0.1.0")} */
export const gate = {
  canDownstreamPhase() {
    return { tag: "open" };
  },

  validateNodes(_job, nodes) {
    const fields = "status.phase!=Succeeded,status.phase!=Failed";
    /** @type {Pod[]} */
    const pods = list({ kind: POD, labels: JSON.parse(settings()).podLabel, fields }).map((pod) => JSON.parse(pod));
    return nodes.map((node) => {
      const { name } = JSON.parse(node).metadata;
      const pod = pods.find((pod) => pod.spec?.nodeName === name)?.metadata;
      return pod ? { tag: "defer", val: { reason: `it runs Pod ${pod.namespace}/${pod.name}` } } : { tag: "accept" };
    });
  },
};
