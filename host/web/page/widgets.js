// The pieces that several pages share.

/** @import {Child} from "./dom.js" */
/** @import {JobRef, JobSummary, NodeState, Totals, Wait} from "./types.d.ts" */
import { h } from "./dom.js";
import { current, here, jobHref, refine } from "./route.js";
import { ago, clock, group, jobName, MARKS, number } from "./words.js";

const ROWS_PER_PAGE = 100;
const MAX_NAMES = 12;
const TIME = /(?<=^|\s)(\d{4}-\d\d-\d\dT[\d:.]+Z)/;
const STATES = /** @type {NodeState[]} */ (Object.keys(MARKS));

/**
 * @param {NodeState | "Warning"} state
 * @param {string} text
 */
export function badge(state, text) {
  return h(`span.badge.${state}`, {}, mark(state), text);
}

/** @param {NodeState | "Warning"} state */
export function mark(state) {
  return h(`span.mark.${state}`, { "aria-hidden": "true" }, state === "Warning" ? "!" : MARKS[state]);
}

/** @param {JobSummary} job */
export function jobBadge({ state, phase, endedAt, need, childNeeds }) {
  if (state === "cancelled") return badge("Cancelled", "Cancelled");
  if (state === "failed") return badge("Failed", phase);
  if (state === "succeeded") return badge(endedAt ? "Succeeded" : "Pending", phase);
  const cause = need?.cause ?? childNeeds;
  if (!cause) return badge("Running", phase || "New");
  const text = { approval: "Needs approval", stalled: "Stalled", paused: "Paused" }[cause] ?? "Needs repair";
  return badge("Warning", text);
}

/** @param {JobRef} job */
export function jobLink(job) {
  return h("a", { href: jobHref(job) }, jobName(job));
}

/**
 * @param {Totals} totals
 * @returns {[NodeState, number][]}
 */
function shares(totals) {
  const share = (/** @type {NodeState} */ state) => totals[/** @type {keyof Totals} */ (state.toLowerCase())];
  return STATES.filter(share).map((state) => [state, share(state)]);
}

/** @param {Totals} totals */
export function bar(totals) {
  const parts = shares(totals);
  const label = parts.map(([state, share]) => `${share} ${state.toLowerCase()}`).join(", ") || "no nodes";
  const segments = parts.map(([state, share]) => h(`span.${state}`, { "--share": share }));
  return h("div.bar", { role: "img", "aria-label": label, title: label }, segments);
}

/** @param {Totals} totals */
export function legend(totals) {
  const entry = (/** @type {[NodeState, number]} */ [state, share]) =>
    h("li", {}, mark(state), h("b", {}, number(share)), state.toLowerCase());
  return h("ul.legend", {}, shares(totals).map(entry));
}

/** @param {Totals} totals */
export function done({ nodes, pending, running, cancelled }) {
  return `${number(nodes - pending - running - cancelled)} of ${number(nodes)}`;
}

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h("section.card", {}, h("h2", {}, title), ...children);
}

/**
 * @param {string} title
 * @param {...Child} hint
 */
export function empty(title, ...hint) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, ...hint));
}

/** @param {string | number} at */
export function time(at) {
  return h("time", { title: clock(at) }, ago(at));
}

/**
 * The host's messages put commands between backticks, and give times in UTC.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split("`");
  const show = (/** @type {string} */ piece, /** @type {number} */ index) =>
    index % 2 ? h("code", {}, piece) : withLocalTimes(piece);
  return h("span", {}, ...(pieces.length % 2 ? pieces : [text]).map(show));
}

/** @param {string} text */
function withLocalTimes(text) {
  const isTime = (/** @type {string} */ piece, /** @type {number} */ index) => index % 2 && Date.parse(piece) > 0;
  return text
    .split(TIME)
    .map((piece, index) => (isTime(piece, index) ? h("time", { title: piece }, clock(piece)) : piece));
}

/**
 * A column with nothing in it is left out. At phone width each row becomes a block, in which a cell has its column's name.
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const used = [...columns.keys()].filter((index) => rows.some((row) => row[index]));
  const head = used.map((index) => h("th", { scope: "col" }, columns[index]));
  const cell = (/** @type {Child} */ content, /** @type {number} */ index) =>
    h("td", { "data-column": columns[index], class: content ? undefined : "blank" }, h("div", {}, content));
  const body = rows.map((row) =>
    h(
      "tr",
      { key: firstLink(row.flat()) },
      used.map((index) => cell(row[index], index)),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/**
 * A row is known by where it leads, so that a link which has the focus never turns into another's.
 * @param {Child[]} cells
 */
function firstLink(cells) {
  const [first] = cells;
  return first && typeof first === "object" && "props" in first ? first.props.href : undefined;
}

/**
 * A table of one page of `items`. The page's number is in the address.
 * @template T
 * @param {string[]} columns
 * @param {T[]} items
 * @param {(item: T) => Child[]} row
 */
export function pagedTable(columns, items, row) {
  const pages = Math.ceil(items.length / ROWS_PER_PAGE);
  const page = Math.max(1, Math.min(Math.floor(Number(current().query.get("page"))) || 1, pages));
  const first = (page - 1) * ROWS_PER_PAGE;
  const shown = items.slice(first, first + ROWS_PER_PAGE);
  const turn = (/** @type {number} */ to, /** @type {string} */ text) =>
    to >= 1 && to <= pages && h("a.button", { href: here({ page: String(to) }) }, text);
  const place = `${number(first + 1)} to ${number(first + shown.length)} of ${number(items.length)}`;
  const pager = h("nav.pager", { "aria-label": "Pages" }, place, turn(page - 1, "Previous"), turn(page + 1, "Next"));
  return h("div", {}, table(columns, shown.map(row)), pages > 1 && pager);
}

/** @param {string} label */
export function search(label) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => refine({ q: target.value, page: "" });
  const value = current().query.get("q") ?? "";
  return h("input.search", { type: "search", "aria-label": label, placeholder: label, value, oninput });
}

/**
 * Links that each set one key of the address's query.
 * @param {string} key
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 */
export function choice(key, options, chosen = current().query.get(key) ?? "") {
  const link = (/** @type {[string, string]} */ [value, text]) =>
    h("a", { href: here({ [key]: value, page: "" }), "aria-current": value === chosen && "true" }, text);
  return h("nav.choice", { "aria-label": key }, options.map(link));
}

/**
 * @param {string[]} all
 * @param {(name: string) => Child} [show]
 */
export function names(all, show = (name) => name) {
  const more = all.length > MAX_NAMES && h("li.muted", {}, `and ${number(all.length - MAX_NAMES)} more`);
  const shown = all.slice(0, MAX_NAMES).map((name) => h("li", {}, show(name)));
  return h("ul.names", {}, shown, more);
}

/**
 * One entry for each reason: why, who waits, and who said so.
 * @param {Wait[]} waits
 * @param {(name: string) => Child} [show]
 */
export function waitList(waits, show) {
  const entries = group(waits, (wait) => `${wait.plugin}\n${wait.reason}`).map(([, alike]) => {
    const { reason = "", plugin } = alike[0] ?? {};
    const subjects = alike.flatMap((wait) => wait.subject ?? []);
    const source = h("span.muted", {}, plugin ? ` (plugin ${plugin})` : " (host)");
    return h("li", {}, prose(reason), source, subjects.length > 0 && names(subjects, show));
  });
  return h("ul.list", {}, entries);
}

/**
 * Pairs of a name and a value. One without a value is left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const pair = (/** @type {[string, Child]} */ [name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl.facts", {}, pairs.filter(([, value]) => value).map(pair));
}

/**
 * A value as YAML's flow style has it, without quotes.
 * @param {unknown} value
 * @returns {string}
 */
export function flow(value) {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const pairs = Object.entries(value).map(([key, inner]) => `${key}: ${flow(inner)}`);
  return `{${pairs.join(", ")}}`;
}
