// When each wave ran, where nodes failed, and who steered the job.

/** @import {Entry, JobDetail} from "./types.d.ts" */
import { h } from "./dom.js";
import { waveName } from "./grid.js";
import { card } from "./widgets.js";
import { clock, isFailure, span } from "./words.js";

const MAX_FAILURE_MARKS = 60;
/** @type {Record<string, string>} */
const PAST_TENSE = { cancel: "cancelled", skip: "skipped", set: "changed", retry: "retried", revert: "reverted" };

/** @param {JobDetail} detail */
export function timeline({ summary, view, places }) {
  const [nodes, steering, waves] = [view.nodes ?? [], view.steering ?? [], view.rollout?.waves ?? []];
  const first = Date.parse(summary.createdAt);
  const last = Math.max(summary.endedAt ? Date.parse(summary.endedAt) : Date.now(), first + 1000);
  const share = (/** @type {number} */ time) =>
    `${(100 * Math.min(1, Math.max(0, (time - first) / (last - first)))).toFixed(2)}%`;
  const worked = new Map(nodes.map((node, index) => [node.name, { ...places[index], node }]));

  const lane = (/** @type {string} */ title, /** @type {string[]} */ members) => {
    const begun = members.flatMap((name) => worked.get(name) ?? []).filter((it) => it.start);
    const start = Math.min(...begun.map((it) => it.start ?? last));
    const end = Math.max(...begun.map((it) => it.end ?? last));
    const isOver = begun.every((it) => it.end) && (begun.length === members.length || summary.endedAt);
    const failed = begun.filter((it) => isFailure(it.node.state)).slice(0, MAX_FAILURE_MARKS);
    const marks = failed.map((it) =>
      h("span.pin.Failed", { "--at": share(it.end ?? last), title: `${it.node.name} failed` }, "✗"),
    );
    const length =
      begun.length > 0 &&
      h(`span.length.${isOver ? "Succeeded" : "Running"}`, {
        "--from": share(start),
        "--to": share(end),
        title: `${clock(start)} to ${clock(end)}`,
      });
    return h(
      "div.lane",
      {},
      h("span", {}, title),
      h("div.track", {}, length, marks),
      h("span.muted", {}, begun.length > 0 ? span((end - start) / 1000) : ""),
    );
  };
  const lanes =
    waves.length > 0 ? waves.map((wave) => lane(waveName(wave), wave.nodes)) : [lane("All nodes", [...worked.keys()])];
  const pins = steering.map((entry) =>
    h("span.pin.person", { "--at": share(Date.parse(entry.at)), title: sentence(entry) }, "◆"),
  );
  const people = pins.length > 0 && h("div.lane", {}, h("span", {}, "People"), h("div.track", {}, pins), h("span"));
  const axis = h(
    "div.lane.muted",
    {},
    h("span"),
    h("div.axis", {}, h("span", {}, clock(first)), h("span", {}, summary.endedAt ? clock(last) : "now")),
    h("span"),
  );
  return card("Timeline", h("div", {}, lanes), people, axis, steering.length > 0 && steeringList(steering));
}

/** @param {Entry} entry */
function sentence({ by, action, detail, reason }) {
  return `${by} ${PAST_TENSE[action] ?? `${action}d`}${detail ? ` ${detail}` : ""}${reason ? `: ${reason}` : ""}`;
}

/** @param {Entry[]} entries */
export function steeringList(entries) {
  const item = (/** @type {Entry} */ entry) =>
    h("li", {}, h("time.muted", {}, clock(entry.at)), h("span", {}, sentence(entry)));
  return h("ul.list.steering", {}, entries.map(item));
}
