// What needs a person, then the jobs that run and those that have just ended.

/** @import {Child} from "./dom.js" */
/** @import {JobSummary, Need, Overview} from "./types.d.ts" */
import { h } from "./dom.js";
import { jobTable } from "./jobs.js";
import { versions } from "./nodes.js";
import { href, jobHref } from "./route.js";
import { commandButton, toast } from "./steer.js";
import { badge, bar, card, done, empty, jobBadge, jobLink, legend, mark, prose, time } from "./widgets.js";
import { capital, count, number } from "./words.js";

const MAX_NEEDS = 12;
const MAX_RUNNING = 12;
/** @type {Record<string, string>} */
const CAUSES = {
  approval: "Needs approval",
  brokenNode: "Broken node",
  heldNode: "Held node",
  silentAgent: "Silent agent",
};

export function overviewPage() {
  return { title: "Overview", source: "overview", render };
}

/** @param {Overview} overview */
function render({ needs, host, problems, plugins, nodes, running, recent }) {
  const isWhole = problems.length === 0 && host.leading !== null;
  const calm = isWhole
    ? h("h1.calm", {}, mark("Succeeded"), "Nothing needs a person")
    : h("h1", {}, "Not all could be read, so something may need a person");
  const headline = `${number(needs.length)} ${needs.length === 1 ? "thing needs" : "things need"} a person`;
  const rest = needs.length - MAX_NEEDS;
  const unwell = [
    nodes.notReady && `${nodes.notReady} not ready`,
    nodes.cordoned && `${nodes.cordoned} cordoned`,
    nodes.broken && `${nodes.broken} broken`,
  ];
  const { silent, outdated } = nodes.agents;
  const agents = [silent && `${silent} silent`, outdated && `${outdated} outdated`].filter(Boolean).join(", ");
  const serving = plugins.filter((plugin) => plugin.serving);
  const guards = plugins.filter((plugin) => plugin.guard).length;
  const idle = empty(
    "No job is running",
    "Apply one with kubectl, or ",
    h("a", { href: "#/plan" }, "plan one first"),
    ".",
  );
  return [
    h(
      "section",
      {},
      needs.length > 0 ? h("h1", {}, headline) : calm,
      h("ul.needs", {}, needs.slice(0, MAX_NEEDS).map(needItem)),
      rest > 0 &&
        h(
          "p",
          {},
          `And ${number(rest)} more: `,
          h("a", { href: "#/jobs?state=needs" }, "jobs"),
          ", ",
          h("a", { href: "#/nodes?show=notable" }, "nodes"),
        ),
    ),
    h(
      "div.tiles",
      {},
      tile(
        "Host",
        host.leading ? "Leading" : host.leading === false ? "Down" : "Unknown",
        host.leading ? `${host.name} ${host.version}` : host.lease,
      ),
      tile(
        "Nodes",
        number(nodes.total),
        unwell.filter(Boolean).join(", ") || (nodes.total ? "all ready" : "none yet"),
        "#/nodes",
      ),
      tile(
        "Agents",
        number(nodes.total - (nodes.agents.none ?? 0)),
        agents || (isWhole ? "none silent or outdated" : "not all could be read"),
        "#/nodes",
      ),
      tile(
        "Plugins serving",
        `${serving.length} of ${plugins.length}`,
        `${count(plugins.length - guards, "kind")}, ${count(guards, "guard")}`,
        "#/plugins",
      ),
    ),
    h(
      "section",
      {},
      h("h2", {}, "Running"),
      running.length > 0 ? h("div.cards", {}, running.slice(0, MAX_RUNNING).map(runningJob)) : h("div.card", {}, idle),
      running.length > MAX_RUNNING &&
        h("p", {}, h("a", { href: "#/jobs?state=active" }, `All ${number(running.length)} running jobs`)),
    ),
    h(
      "div.columns",
      {},
      card("Recent", recent.length > 0 ? jobTable(recent) : empty("No job has ended yet")),
      card("Versions", versions(nodes)),
    ),
  ];
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {string} [link]
 */
function tile(label, value, note, link) {
  const parts = [h("span.muted", {}, label), h("strong", {}, value), h("span.muted", {}, note)];
  return h(link ? "a.card.tile" : "div.card.tile", { href: link }, parts);
}

/** @param {Need} need */
function needItem(need) {
  const { cause, subject, reason, command } = need;
  const state = ["approval", "paused", "held", "stalled"].includes(cause) ? "Warning" : "Failed";
  const target = targetOf(need);
  const copy = () => navigator.clipboard.writeText(command).then(() => toast("Copied"));
  return h(
    `li.card.need.${state}`,
    { key: `${cause} ${subject}` },
    h(
      "div",
      {},
      h(
        "div.title",
        {},
        h(target ? "a.subject" : "span.subject", { href: target }, capital(subject)),
        badge(state, CAUSES[cause] ?? capital(cause)),
      ),
      h("p", {}, prose(capital(reason))),
      h("button.command", { type: "button", title: "Copy this command", onclick: copy }, command),
    ),
    h("div.actions", {}, action(need)),
  );
}

/** @param {Need} need */
function targetOf({ cause, job, node, plugin }) {
  if (job) return jobHref(job, { node: node ?? "" });
  if (node) return href(["nodes", node]);
  if (plugin) return href(["plugins", plugin]);
  return cause === "silentAgent" ? "#/nodes?show=silent" : undefined;
}

/**
 * @param {Need} need
 * @returns {Child}
 */
function action({ cause, job, node }) {
  if (cause === "approval") return commandButton({ command: "approve", job });
  if (cause === "paused") return commandButton({ command: "resume", job });
  return node && commandButton({ command: "release", job, node });
}

/** @param {JobSummary} summary */
function runningJob(summary) {
  const { job, totals, message, createdAt } = summary;
  return h(
    "article.card.running",
    { key: job.uid },
    h("header", {}, h("h3", {}, jobLink(job)), jobBadge(summary)),
    h("p.muted", {}, `${job.kind}, created `, time(createdAt)),
    totals &&
      h("div.progress", {}, h("p.figure", {}, h("strong", {}, done(totals)), " nodes"), bar(totals), legend(totals)),
    message && h("p.message", {}, prose(message)),
  );
}
