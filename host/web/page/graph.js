// The parts of a job that has no nodes, each to the right of those that it follows.

/** @import {JobSummary, Vertex, Wait} from "./types.d.ts" */
import { h } from "./dom.js";
import { jobHref } from "./route.js";
import { badge, card, pagedTable, prose } from "./widgets.js";

/** In pixels. */
const BOX = { width: 230, height: 96, across: 56, down: 18 };

/**
 * @param {Vertex[]} vertices
 * @param {Wait[]} waits
 * @param {JobSummary[]} children A part that is a job of its own links to that.
 */
export function graph(vertices, waits, children) {
  const note = (/** @type {Vertex} */ { reason, part }) => {
    const own = waits.filter((wait) => wait.subject === part).map((wait) => wait.reason);
    return [...new Set([reason, ...own])].filter(Boolean).join("; ");
  };
  const title = (/** @type {Vertex} */ { name, part }) => {
    const child = children.find(({ job }) => job.name === part);
    return child ? h("a", { href: jobHref(child.job) }, name) : name;
  };
  const state = (/** @type {Vertex} */ vertex) => badge(vertex.state, vertex.phase || "Not begun");
  if (vertices.every((vertex) => vertex.after.length === 0)) {
    return card(
      "Parts",
      pagedTable(["Name", "Phase", "Detail"], vertices, (it) => [title(it), state(it), note(it) && prose(note(it))]),
    );
  }
  const places = layOut(vertices);
  const placeOf = (/** @type {string} */ name) => places.get(name) ?? { x: 0, y: 0 };
  const edge = (/** @type {string} */ from, /** @type {Vertex} */ to) => {
    const [a, b] = [placeOf(from), placeOf(to.name)];
    const [x1, y1, x2, y2] = [a.x + BOX.width, a.y + BOX.height / 2, b.x - 2, b.y + BOX.height / 2];
    const bend = x2 - BOX.across / 2;
    const d = `M${x1} ${y1} H${x2 - BOX.across + 2} C${bend} ${y1} ${bend} ${y2} ${x2} ${y2} m-6 -5 l6 5 l-6 5`;
    return h("path", { d, class: to.state === "Pending" ? "ahead" : "" });
  };
  const box = (/** @type {Vertex} */ vertex) => {
    const { x, y } = placeOf(vertex.name);
    const follows = vertex.after.length > 0 && h("span.unseen", {}, `follows ${vertex.after.join(", ")}`);
    const props = { "--x": `${x}px`, "--y": `${y}px`, title: note(vertex) };
    return h(
      `li.vertex.${vertex.state}`,
      props,
      h("header", {}, h("b", {}, title(vertex)), state(vertex)),
      follows,
      h("p.muted", {}, note(vertex)),
    );
  };
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + BOX.width;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + BOX.height;
  const edges = vertices.flatMap((to) => to.after.filter((from) => places.has(from)).map((from) => edge(from, to)));
  const sizes = {
    "--width": `${width}px`,
    "--height": `${height}px`,
    "--box-width": `${BOX.width}px`,
    "--box-height": `${BOX.height}px`,
  };
  const picture = h(
    "div.graph",
    sizes,
    h("svg", { width, height, "aria-hidden": "true" }, edges),
    h("ul", {}, vertices.map(box)),
  );
  return card("Graph", h("div.scroll", { tabindex: 0, role: "group", "aria-label": "Graph" }, picture));
}

/**
 * A job that is invalid may have a circle, so a vertex that is met again counts as a first one.
 * @param {Vertex[]} vertices
 */
function layOut(vertices) {
  const named = new Map(vertices.map((vertex) => [vertex.name, vertex]));
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @type {(name: string) => number} */
  const columnOf = (name) => {
    if (!columns.has(name)) {
      columns.set(name, 0);
      const before = named.get(name)?.after.filter((other) => named.has(other)) ?? [];
      columns.set(name, Math.max(-1, ...before.map(columnOf)) + 1);
    }
    return columns.get(name) ?? 0;
  };
  const byColumn = [...Map.groupBy(named.keys(), columnOf)];
  const place = (/** @type {number} */ column, /** @type {number} */ row) => ({
    x: column * (BOX.width + BOX.across),
    y: row * (BOX.height + BOX.down),
  });
  return new Map(byColumn.flatMap(([column, all]) => all.map((name, row) => [name, place(column, row)])));
}
