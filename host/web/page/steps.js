// The panel of one node in a job: its steps, and what they printed and returned.

/** @import {Chosen, JobDetail, Step} from "./types.d.ts" */
import { h } from "./dom.js";
import { here, href, refine } from "./route.js";
import { commandButton } from "./steer.js";
import { badge, jobLink, mark, prose, waitList } from "./widgets.js";
import { capital, clock } from "./words.js";

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.querySelector(".panel") && !document.querySelector("dialog[open]")) {
    /** @type {HTMLElement | null} */ (document.querySelector(".cell[aria-current]"))?.focus();
    refine({ node: "" });
  }
});

/**
 * @param {string} name
 * @param {Chosen | null} chosen It is still the last node's, until the answer for this one has come.
 * @param {JobDetail} detail
 */
export function stepsPanel(name, chosen, detail) {
  const own = chosen?.node.name === name ? chosen : undefined;
  const isKnown = detail.view.nodes?.some((node) => node.name === name);
  const close = h("a.button", { href: here({ node: "" }), "aria-label": "Close the node's steps" }, "✕");
  const header = h("header", {}, h("h2", {}, name), own && badge(own.node.state, own.node.state), close);
  const content = own ? steps(own, detail) : h("p.muted", {}, isKnown ? "Loading…" : "The job has no such node.");
  return h("aside.card.panel", { "aria-label": `Node ${name}` }, header, content);
}

/**
 * @param {Chosen} chosen
 * @param {JobDetail} detail
 */
function steps({ node, stages, waits, heldBy }, { summary: { job }, commands }) {
  const stage = (/** @type {Chosen["stages"][number]} */ { name, phase, steps }) =>
    h("div", {}, h("h3", {}, `Stage ${name}: ${phase}`), h("ol.steps", {}, steps.map(step)));
  const others = heldBy.filter((holder) => holder.job.uid !== job.uid);
  const isOpen = ["Pending", "Running"].includes(node.state) || others.length < heldBy.length;
  const actions = [
    node.awaitingApproval && commandButton({ command: "approve", job, nodes: [node.name] }),
    isOpen && commands.includes("skip") && commandButton({ command: "skip", job, nodes: [node.name] }),
    h("a.button", { href: href(["nodes", node.name]) }, "History"),
  ];
  return h(
    "div.stack",
    {},
    node.reason && h("p", {}, prose(capital(node.reason))),
    waits.length > 0 && waitList(waits.map(({ reason, plugin }) => ({ reason, plugin }))),
    h(
      "div",
      {},
      others.map((holder) => h("p", {}, `${holder.job.kind} `, jobLink(holder.job), " has the node now.")),
    ),
    stages.length > 0 ? h("div.stack", {}, stages.map(stage)) : h("p.muted", {}, "It has no task."),
    h("div.actions", {}, actions),
  );
}

/** @param {Step} step */
function step({ name, state, finishedAt, log }) {
  const sign = mark(log ? log.outcome : state ? "Running" : "Pending");
  const line = h(
    "div.line",
    {},
    sign,
    h("b", {}, name),
    h("span.muted", {}, state || "not reached"),
    finishedAt && h("time.muted", {}, clock(finishedAt)),
  );
  const output = log?.output !== undefined && h("pre.muted", {}, JSON.stringify(log.output));
  return h("li", {}, line, log?.message && h("pre", { tabindex: 0 }, log.message), output);
}
