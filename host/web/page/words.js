// Numbers, times and states in words.

/** @import {JobRef, NodeState} from "./types.d.ts" */

/**
 * Each state has a mark of its own, the same as in the terminal, so that none is told by colour alone.
 * @type {Record<NodeState, string>}
 */
export const MARKS = {
  Succeeded: "✓",
  Skipped: "–",
  Failed: "✗",
  Unknown: "?",
  Rejected: "!",
  Cancelled: "○",
  Running: "▸",
  Pending: "·",
};

/** @param {NodeState} state */
export function isFailure(state) {
  return state === "Failed" || state === "Unknown" || state === "Rejected";
}

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en");
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 90) return `${Math.max(0, Math.round(seconds))} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

/** @param {string | number} time */
export function ago(time) {
  return `${span((Date.now() - new Date(time).getTime()) / 1000)} ago`;
}

/**
 * In the viewer's own time zone, with the date unless that is today.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString()} `;
  return day + date.toLocaleTimeString(undefined, { hour12: false });
}

/** @param {JobRef} job */
export function jobName({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/** @param {string} text */
export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The items by key, in the order in which the keys first appear.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 */
export function group(items, key) {
  return [...Map.groupBy(items, key)];
}
