// One job: its nodes or its graph, what it waits for, what has failed, and who has steered it.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Chosen, JobDetail, NodeProgress, Rollout} from "./types.d.ts" */
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { grid } from "./grid.js";
import { jobTable } from "./jobs.js";
import { here } from "./route.js";
import { commandButton } from "./steer.js";
import { stepsPanel } from "./steps.js";
import { steeringList, timeline } from "./timeline.js";
import {
  bar,
  card,
  done,
  empty,
  facts,
  flow,
  jobBadge,
  jobLink,
  legend,
  names,
  prose,
  time,
  waitList,
} from "./widgets.js";
import { capital, count, group, isFailure, jobName, span } from "./words.js";

const MAX_CAUSES = 10;

/** @param {Route} route */
export function jobPage({ path, query }) {
  const [kind = "", name = "", namespace] = [path[1], path.at(-1), path.length > 3 ? path[2] : undefined];
  const node = query.get("node");
  const source = `job?${new URLSearchParams({ kind, name, ...(namespace && { namespace }), ...(node && { node }) })}`;
  const render = (/** @type {(JobDetail & {chosen: Chosen | null}) | null} */ detail) => {
    if (!detail)
      return h(
        "div.card",
        {},
        empty(
          `There is no job ${name}`,
          "It was deleted, has not been created yet, or is of a kind that you may not read. ",
          h("a", { href: "#/jobs" }, "See all jobs"),
        ),
      );
    const atWork = detail.current ?? detail;
    const panel = node && stepsPanel(node, detail.chosen, atWork);
    return [
      heading(detail),
      h(
        "div.with-panel",
        {},
        h("div.stack", {}, body(detail), detail.current && child(detail.current), family(detail)),
        panel,
      ),
    ];
  };
  return { title: name, source, render };
}

/** @param {JobDetail} detail */
function heading({ summary, view, commands, widerRetry }) {
  const { job, parent, createdAt, endedAt } = summary;
  const about = [
    h("span", {}, job.kind),
    parent && h("span", {}, "of ", jobLink(parent)),
    h("span", {}, "created ", time(createdAt), view.author && ` by ${view.author}`),
    endedAt && h("span", {}, "ended ", time(endedAt)),
  ];
  const buttons = commands.map((command) => commandButton({ command, job, wider: widerRetry }));
  const title = h("div", {}, h("div.title", {}, h("h1", {}, jobName(job)), jobBadge(summary)), h("p.about", {}, about));
  return h("header.heading", {}, title, h("div.actions", {}, buttons));
}

/** @param {string} name */
function nodeLink(name) {
  return h("a", { href: here({ node: name }) }, name);
}

/** @param {JobDetail} detail */
function body(detail) {
  const { summary, view } = detail;
  const { rollout, nodes = [], steering = [], warnings = [] } = view;
  const shownInGraph = new Set(view.graph?.map((vertex) => vertex.part));
  const waits = view.waits.filter((wait) => !shownInGraph.has(wait.subject ?? ""));
  // The waits of single nodes come and go all the time, so they stand below the cells, which then stay in their places.
  const { ofJob = [], ofParts = [] } = Object.groupBy(waits, ({ subject, reason }) =>
    subject || reason.endsWith("more nodes wait") ? "ofParts" : "ofJob",
  );
  const notices = [
    ...warnings.map((warning) => h("p.notice.Warning", {}, prose(capital(warning)))),
    view.reason && h(summary.state === "failed" ? "p.notice.Failed" : "p.notice", {}, prose(capital(view.reason))),
  ];
  const isBare = !rollout && !view.graph && waits.length === 0 && !view.reason;
  return h(
    "div.stack",
    {},
    h("div.stack", {}, notices),
    rollout && progress(rollout, summary.state === "active"),
    ofJob.length > 0 && card("Waiting", waitList(ofJob)),
    rollout && grid(detail),
    view.graph && graph(view.graph, view.waits, detail.children),
    ofParts.length > 0 && card(rollout ? "Waiting nodes" : "Waiting parts", waitList(ofParts, rollout && nodeLink)),
    isBare && h("div.card", {}, empty("Nothing has started yet, or you may not read its rollout")),
    h(
      "div.pair",
      {},
      causes(
        "Failures",
        nodes.filter((node) => isFailure(node.state)),
      ),
      causes(
        "Skipped",
        nodes.filter((node) => node.state === "Skipped"),
      ),
    ),
    rollout ? timeline(detail) : steering.length > 0 && card("Steering", steeringList(steering)),
    rollout &&
      card(
        "Policy",
        facts(
          Object.entries(rollout.policy)
            .filter(([key]) => key !== "waves")
            .map(([key, value]) => [key, flow(value)]),
        ),
      ),
  );
}

/**
 * @param {Rollout} rollout
 * @param {boolean} isActive
 */
function progress({ totals, estimate, stage, stages }, isActive) {
  const more = [
    estimate?.approvals && count(estimate.approvals, "approval"),
    estimate?.laterStages && count(estimate.laterStages, "more stage"),
  ];
  const left = estimate && [`about ${span(estimate.seconds)} left`, ...more.filter(Boolean)].join(", and ");
  const where = isActive && stages.length > 1 && `stage ${stages.indexOf(stage) + 1} of ${stages.length} (${stage})`;
  const figure = h(
    "p.figure",
    {},
    h("strong", {}, done(totals)),
    " nodes done",
    h("span.muted", {}, [where, left].filter(Boolean).join(", ")),
  );
  return h("section.card.progress", { "aria-label": "Progress" }, figure, bar(totals), legend(totals));
}

/**
 * The commonest cause comes first.
 * @param {string} title
 * @param {NodeProgress[]} nodes
 */
function causes(title, nodes) {
  const groups = group(nodes, (node) => node.reason ?? "no reason was given").sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const entry = (/** @type {[string, NodeProgress[]]} */ [reason, alike]) =>
    h(
      "li",
      {},
      h("b", {}, `${count(alike.length, "node")}: `),
      prose(reason),
      names(
        alike.map((node) => node.name),
        nodeLink,
      ),
    );
  const rest = groups.slice(MAX_CAUSES).reduce((sum, [, alike]) => sum + alike.length, 0);
  const more = rest > 0 && h("li.muted", {}, `${count(rest, "node")} with other reasons`);
  return nodes.length > 0 && card(title, h("ul.list", {}, groups.slice(0, MAX_CAUSES).map(entry), more));
}

/**
 * The job that this one runs now. Its parent is paused or cancelled in its place.
 * @param {JobDetail} detail
 */
function child(detail) {
  const { job } = detail.summary;
  const own = detail.commands.filter((command) => ["approve", "set", "skip"].includes(command));
  const title = h("div.title", {}, h("h2", {}, `Now: ${job.kind} `, jobLink(job)), jobBadge(detail.summary));
  const buttons = h(
    "div.actions",
    {},
    own.map((command) => commandButton({ command, job })),
  );
  return h("section.stack", { key: job.uid }, h("header.heading", {}, title, buttons), body(detail));
}

/**
 * @param {JobDetail} detail
 * @returns {Child}
 */
function family({ children }) {
  return children.length > 0 && card("Its jobs", jobTable(children));
}
