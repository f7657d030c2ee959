// What a pasted manifest would do. It writes nothing.

/** @import {Forecast, PlannedNode} from "./types.d.ts" */
import { describe, request } from "./api.js";
import { h, redraw } from "./dom.js";
import { badge, facts, flow, names, prose, table, waitList } from "./widgets.js";
import { capital, count, group, jobName, number } from "./words.js";

/** @type {{text: string, isBusy?: boolean, forecasts?: Forecast[], error?: string}} */
let state = { text: "" };

export function planPage() {
  return { title: "Plan", source: "plugins", render };
}

function render() {
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) =>
    Object.assign(state, { text: target.value });
  const input = h("textarea", { rows: 14, spellcheck: "false", required: true, oninput }, state.text);
  const form = h(
    "form.card",
    { onsubmit: plan },
    h("label.field", {}, h("span", {}, "A job's manifest, as YAML or JSON"), input),
    h(
      "div.actions",
      {},
      h("button.primary", { disabled: state.isBusy }, state.isBusy ? "Planning…" : "Plan"),
      h("span.muted", {}, "The live plugins and guards run on this machine. Nothing is written."),
    ),
  );
  const problem = state.error && h("pre.notice.Failed", { role: "alert" }, state.error);
  return [
    h("h1", {}, "Plan a job"),
    form,
    problem,
    h("div.stack", { "aria-live": "polite" }, state.forecasts?.map(forecast)),
  ];
}

/** @param {SubmitEvent} event */
async function plan(event) {
  event.preventDefault();
  state = { text: state.text, isBusy: true };
  redraw();
  try {
    state.forecasts = await (await request("plan", { method: "POST", body: state.text })).json();
  } catch (error) {
    state.error = describe(error);
  }
  state.isBusy = false;
  redraw();
}

/** @param {Forecast} forecast */
function forecast({
  job,
  plugin,
  guards,
  hasRollout,
  policy,
  operatorLimits,
  waits,
  nodes,
  later,
  start,
  audits = [],
  wouldFail,
}) {
  const taken = nodes.filter((node) => ["Run", "Wait"].includes(node.outcome));
  const outcome = hasRollout
    ? `would run on ${number(taken.length)} of ${count(nodes.length, "node")}`
    : "has no nodes to plan";
  const keys = Object.entries(policy).filter(([key]) => key !== "waves");
  const steps = new Set(taken.map((node) => node.stages?.map((stage) => stage.steps.join(" → ")).join("; ") ?? ""));
  const objections = audits.map(({ guard, hold, nodes }) =>
    h(
      "p.notice",
      {},
      `Guard ${guard} only audits. If it enforced, it would object to ${count(nodes.length, "node")}${hold ? `, and hold the job: ${hold}` : ""}.`,
    ),
  );
  return h(
    "section.card.stack",
    {},
    h("h2", {}, `${job.kind} ${jobName(job)} ${outcome}`),
    wouldFail && h("p.notice.Failed", {}, prose(`It would fail: ${wouldFail}`)),
    waits.length > 0 && h("div.notice.Warning", {}, h("b", {}, "It would wait"), waitList(waits)),
    h("div.stack", {}, objections),
    facts([
      ["Plugin", plugin],
      ["Guards", guards.join(", ")],
      ["It would begin as", start],
      ...keys.map(([key, value]) => /** @type {[string, string]} */ ([key, flow(value)])),
      ["The operator's limits", Object.keys(operatorLimits).length > 0 && flow(operatorLimits)],
      ["Steps", steps.size > 0 && [...steps].map((line) => h("div", {}, line))],
      ["Kept until they are ready", later && names(later)],
    ]),
    nodes.length > 0 && table(["Outcome", "Wave", "Count", "Nodes, in order", "Why"], outcomes(nodes)),
  );
}

/** @param {PlannedNode[]} nodes */
function outcomes(nodes) {
  const states = /** @type {const} */ ({ Run: "Succeeded", Wait: "Warning", Skip: "Skipped", Reject: "Rejected" });
  const inOrder = nodes.toSorted((a, b) => (a.wave ?? 1e3) - (b.wave ?? 1e3));
  return group(inOrder, (node) => `${node.outcome} ${node.wave} ${node.reason}`).map(([, alike]) => {
    const { outcome = "Run", wave, reason, plugin } = alike[0] ?? {};
    const why = reason && prose(`${capital(reason)}${plugin ? ` (plugin ${plugin})` : ""}`);
    return [badge(states[outcome], outcome), wave, number(alike.length), names(alike.map((node) => node.name)), why];
  });
}
