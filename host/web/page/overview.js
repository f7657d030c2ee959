// What needs a person, then the jobs that run and those that have just ended.

/** @import {Child} from "./dom.js" */
/** @import {JobSummary, Need, Overview} from "./types.d.ts" */
import { h } from "./dom.js";
import { jobTable } from "./jobs.js";
import { versions } from "./nodes.js";
import { href, jobHref } from "./route.js";
import { commandButton, toast } from "./steer.js";
import { badge, bar, card, done, empty, jobBadge, jobLink, legend, mark, prose, time } from "./widgets.js";
import { capital, count, group, number } from "./words.js";

/** So few that the running jobs stay on a wall screen. */
const NEEDS_IN_SIGHT = 6;
const MAX_NEEDS = 60;
const MAX_RUNNING = 12;
/** @type {Record<string, string>} */
const CAUSES = {
  approval: "Needs approval",
  brokenNode: "Broken node",
  heldNode: "Held node",
  repair: "Needs repair",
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
      h("ul.needs", {}, needs.slice(0, NEEDS_IN_SIGHT).map(needItem)),
      needs.length > NEEDS_IN_SIGHT && furtherNeeds(needs.slice(NEEDS_IN_SIGHT)),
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
function causeOf({ cause }) {
  return CAUSES[cause] ?? capital(cause);
}

/**
 * Folded away, under a line that counts them by cause.
 * @param {Need[]} needs
 */
function furtherNeeds(needs) {
  const counts = group(needs, causeOf).map(([cause, alike]) => `${cause}: ${number(alike.length)}`);
  const lists = [
    h("a", { href: "#/jobs?state=needs" }, "jobs"),
    " and ",
    h("a", { href: "#/nodes?show=notable" }, "nodes"),
  ];
  return h(
    "details.further",
    {},
    h("summary", {}, `And ${number(needs.length)} more. ${counts.join(", ")}`),
    h("ul.needs", {}, needs.slice(0, MAX_NEEDS).map(needItem)),
    needs.length > MAX_NEEDS && h("p", {}, "The rest are among the ", ...lists, "."),
  );
}

/** @param {Need} need */
function needItem(need) {
  const { cause, subject, reason, command } = need;
  const state = ["approval", "paused", "repair", "stalled"].includes(cause) ? "Warning" : "Failed";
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
        badge(state, causeOf(need)),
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
function action({ command, job, node }) {
  const own = ["approve", "resume"].find((name) => command.startsWith(`phasegate job ${name} `));
  if (own) return commandButton({ command: own, job });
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
