// The nodes with their versions, and one node with its history.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {HistoryEntry, NodeCounts, NodeDetail, NodeSummary} from "./types.d.ts" */
import { h } from "./dom.js";
import { href, jobHref } from "./route.js";
import { commandButton } from "./steer.js";
import { steeringList } from "./timeline.js";
import { badge, card, choice, empty, facts, pagedTable, prose, search, table, time } from "./widgets.js";
import { capital, clock, count, number, span } from "./words.js";

const MAX_VERSIONS = 8;
/** @type {Record<string, [string, (node: NodeSummary) => unknown]>} */
const FILTERS = {
  "": ["All", () => true],
  notable: [
    "Unwell",
    (node) =>
      !node.ready ||
      node.agent.state === "silent" ||
      node.broken ||
      node.cordon ||
      node.tasks?.some((task) => task.unreported),
  ],
  busy: ["At work", (node) => node.tasks],
  silent: ["Silent agent", (node) => node.agent.state === "silent"],
  outdated: ["Outdated agent", (node) => node.agent.state === "outdated"],
};

/** @param {Route} route */
export function nodesPage({ query }) {
  const [text, passes] = [query.get("q") ?? "", FILTERS[query.get("show") ?? ""]?.[1] ?? (() => true)];
  const render = (/** @type {[NodeCounts, NodeSummary[]]} */ [counts, all]) => {
    const nodes = all.filter(
      (node) => passes(node) && `${node.name} ${node.version} ${node.zone ?? ""}`.includes(text),
    );
    const columns = ["Node", "State", "Version", "Agent", "Cordoned by", "Task", "Last result"];
    const none = empty(all.length > 0 ? "No node matches" : "The cluster has no nodes");
    return [
      h("h1", {}, count(counts.total, "node")),
      all.length > 0 && card("Versions", versions(counts)),
      h(
        "div.filters",
        {},
        search("Name, version or zone"),
        choice(
          "show",
          Object.entries(FILTERS).map(([key, [label]]) => [key, label]),
        ),
      ),
      h("div.card", {}, nodes.length > 0 ? pagedTable(columns, nodes, row) : none),
    ];
  };
  return { title: "Nodes", source: "nodes", render };
}

/** @param {NodeCounts} counts */
export function versions({ versions, total }) {
  const all = Object.entries(versions).sort(([, a], [, b]) => b - a);
  const entry = (/** @type {[string, number]} */ [version, nodes]) =>
    h(
      "li",
      {},
      h("a", { href: href(["nodes"], { q: version }) }, version || "unknown"),
      h("b", {}, number(nodes)),
      h("span.meter", { "--to": `${(100 * nodes) / total}%` }),
    );
  const more =
    all.length > MAX_VERSIONS && h("li.muted", {}, `and ${count(all.length - MAX_VERSIONS, "other version")}`);
  return all.length > 0 ? h("ul.versions", {}, all.slice(0, MAX_VERSIONS).map(entry), more) : empty("No nodes yet");
}

/** @param {NodeSummary} node */
function state({ ready, broken }) {
  if (broken) return badge("Failed", "Broken");
  return ready ? badge("Succeeded", "Ready") : badge("Warning", "Not ready");
}

/** @param {NodeSummary} node */
function agent({ agent: { state, version } }) {
  if (state === "silent") return badge("Failed", "Silent");
  if (state === "outdated") return badge("Warning", `Outdated ${version ?? ""}`);
  return version ?? h("span.muted", {}, state);
}

/** @param {NodeSummary} node */
function tasks({ name, tasks }) {
  return tasks?.map(({ job, step, phase, unreported }) =>
    h(
      "div",
      {},
      h("a", { href: jobHref(job, { node: name }) }, job.name),
      h("span.muted", {}, ` ${unreported ? "never reported" : step || phase}`),
    ),
  );
}

/** @param {HistoryEntry} entry */
function result({ phase, skipped, recovery }) {
  if (skipped) return badge("Skipped", "Skipped");
  const after = { RolledBack: ", rolled back", Broken: ", left broken" }[recovery ?? ""] ?? "";
  return badge(phase === "TimedOut" ? "Unknown" : phase, phase + after);
}

/**
 * @param {NodeSummary} node
 * @returns {Child[]}
 */
function row(node) {
  const { name, zone, version, cordon, last } = node;
  return [
    [h("a", { href: href(["nodes", name]) }, name), zone && h("span.muted", {}, ` ${zone}`)],
    state(node),
    version,
    agent(node),
    cordon?.owner,
    tasks(node),
    last && [result(last), h("span.muted", {}, " ", time(last.endedAt))],
  ];
}

/** @param {string} name */
export function nodePage(name) {
  const render = (/** @type {NodeDetail | null} */ detail) => {
    if (!detail)
      return h("div.card", {}, empty(`There is no node ${name}`, h("a", { href: "#/nodes" }, "See all nodes")));
    const { node, history, problem, labels } = detail;
    const { broken } = node;
    const holder = node.tasks?.find((task) => task.unreported)?.job;
    const title = h("div.title", {}, h("h1", {}, name), state(node));
    const columns = ["Ended", "Job", "Stage", "Version", "Result", "Took", "Reason"];
    const entries = history?.tasks.length
      ? table(
          columns,
          history.tasks.map((entry) => historyRow(entry, name)),
        )
      : empty("No task has ended on this node");
    return [
      h(
        "header.heading",
        {},
        title,
        h("div.actions", {}, (broken || holder) && commandButton({ command: "release", node: name, job: holder })),
      ),
      broken && h("p.notice.Failed", {}, prose(`${broken.job || "Someone"} marked it broken: ${broken.reason}`)),
      h(
        "div.card",
        {},
        facts([
          ["Version", node.version],
          ["Zone", node.zone],
          ["Agent", [agent(node), history?.agent && h("span.muted", {}, ", started ", time(history.agent.startedAt))]],
          ["Profile", history?.agent?.profile],
          ["Cordoned by", node.cordon?.owner],
          ["Task", tasks(node)],
        ]),
      ),
      card("History", problem ? h("p.notice.Failed", {}, capital(problem)) : entries),
      Boolean(history?.releases.length) && card("Releases", steeringList(history?.releases ?? [])),
      card(
        "Labels",
        h(
          "ul.names",
          {},
          Object.entries(labels).map(([key, value]) => h("li", {}, h("code", {}, `${key}=${value}`))),
        ),
      ),
    ];
  };
  return { title: name, source: `node?${new URLSearchParams({ name })}`, render };
}

/**
 * @param {HistoryEntry} entry
 * @param {string} node
 * @returns {Child[]}
 */
function historyRow(entry, node) {
  const { job, stage, from, to, startedAt, endedAt, reason } = entry;
  return [
    clock(endedAt),
    [h("a", { href: jobHref(job, { node }) }, job.name), h("div.muted", {}, job.kind)],
    stage,
    from === to ? to : `${from} → ${to}`,
    result(entry),
    span((Date.parse(endedAt) - Date.parse(startedAt)) / 1000),
    reason && prose(reason),
  ];
}
