// A test guard that does what its job's name says.

import { defineGuard } from "@phasegate/sdk";

export default defineGuard({
  manifest: { name: "ordinary", version: "0.1.0" },

  rejectJob: (_cx, job) => (job.metadata.name === "reject" ? "never" : undefined),

  canDownstreamPhase(cx, job) {
    switch (job.metadata.name) {
      case "clock":
        return { closed: { reason: new Date().toISOString() } };
      case "print":
        console.log("hello é");
        break;
      case "random":
        console.log(`drew ${Math.random()}`);
        break;
      case "fetch": {
        const reply = cx.fetch({ source: "shop", path: "stock" });
        return { closed: { reason: reply.state === "answered" ? `${reply.status} ${reply.body}` : reply.state } };
      }
      case "crash":
        return JSON.parse("{}").missing.passage; // This line crashes.
    }
    return "open";
  },
});
