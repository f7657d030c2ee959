// The jobs of every kind.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {JobSummary} from "./types.d.ts" */
import { h } from "./dom.js";
import { bar, choice, done, empty, jobBadge, jobLink, pagedTable, prose, search, table, time } from "./widgets.js";
import { capital, jobName } from "./words.js";

const COLUMNS = ["Job", "State", "Nodes", "When", "Message"];

/** @param {Route} route */
export function jobsPage({ query }) {
  const [state, text] = [query.get("state"), (query.get("q") ?? "").toLowerCase()];
  const isWanted = (/** @type {JobSummary} */ it) =>
    (!state || it.state === state || (state === "needs" && it.need)) &&
    `${it.job.kind} ${jobName(it.job)}`.toLowerCase().includes(text);
  const render = (/** @type {JobSummary[]} */ all) => {
    const jobs = all.filter(isWanted);
    const states = ["active", "succeeded", "failed", "cancelled"];
    const options = /** @type {[string, string][]} */ ([
      ["", "All"],
      ["needs", "Needs a person"],
      ...states.map((it) => [it, capital(it)]),
    ]);
    const none = all.length > 0 ? empty("No job matches") : empty("There is no job yet", "Apply one with kubectl.");
    return [
      h("h1", {}, "Jobs"),
      h("div.filters", {}, search("Name or kind"), choice("state", options)),
      h("div.card", {}, jobs.length > 0 ? pagedTable(COLUMNS, jobs, row) : none),
    ];
  };
  return { title: "Jobs", source: "jobs", render };
}

/** @param {JobSummary[]} jobs */
export function jobTable(jobs) {
  return table(COLUMNS, jobs.map(row));
}

/**
 * @param {JobSummary} summary
 * @returns {Child[]}
 */
function row(summary) {
  const { job, totals, endedAt, createdAt, message, parent } = summary;
  return [
    [jobLink(job), h("div.muted", {}, job.kind, parent && `, of ${parent.name}`)],
    jobBadge(summary),
    totals && h("div.share", {}, done(totals), bar(totals)),
    h("span.when", {}, endedAt ? "ended " : "created ", time(endedAt ?? createdAt)),
    message && h("span.message", { title: message }, prose(message)),
  ];
}
