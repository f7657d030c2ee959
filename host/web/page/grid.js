// Every node of a job as a cell, by wave or by zone. The cells of a group are one stop for Tab, and arrows move among them.

/** @import {JobDetail, NodeProgress, Wave} from "./types.d.ts" */
import { h } from "./dom.js";
import { current, here } from "./route.js";
import { badge, choice, empty, search } from "./widgets.js";
import { count, group, MARKS } from "./words.js";

/** @typedef {{title: string, wave?: Wave, nodes: NodeProgress[]}} Group */

/** Up to this many nodes, a cell has its node's name. */
const MAX_NAMED = 48;
const MAX_LARGE = 800;

/** @param {JobDetail} detail */
export function grid({ view, places }) {
  const { query } = current();
  const [nodes, waves, text] = [view.nodes ?? [], view.rollout?.waves ?? [], query.get("q") ?? ""];
  const zones = new Map(nodes.map((node, index) => [node.name, places[index]?.zone]));
  const hasZones = places.some((place) => place.zone);
  const by = hasZones && (query.get("by") === "zone" || waves.length === 0) ? "zone" : "wave";
  const found = nodes.filter((node) => node.name.includes(text));
  const groups = by === "zone" ? byZone(found, zones) : byWave(found, waves);
  const size = found.length <= MAX_NAMED ? "named" : found.length <= MAX_LARGE ? "large" : "small";
  const options =
    hasZones &&
    waves.length > 0 &&
    choice(
      "by",
      [
        ["wave", "By wave"],
        ["zone", "By zone"],
      ],
      by,
    );
  const tools = h("div.filters", {}, nodes.length > MAX_NAMED && search("Find a node"), options);
  const shown = groups.filter((it) => it.nodes.length > 0 || !text).map((it) => cells(it, size, query.get("node")));
  const none = found.length === 0 && empty(text ? "No node matches" : "The job has no nodes");
  return h("section.card", {}, h("header.heading", {}, h("h2", {}, "Nodes"), tools), h("div.groups", {}, shown), none);
}

/**
 * @param {NodeProgress[]} nodes
 * @param {Map<string, string | undefined>} zones
 * @returns {Group[]}
 */
function byZone(nodes, zones) {
  const groups = group(nodes, (node) => zones.get(node.name) ?? "No zone");
  return groups.sort(([a], [b]) => a.localeCompare(b)).map(([title, nodes]) => ({ title, nodes }));
}

/**
 * @param {NodeProgress[]} nodes
 * @param {Wave[]} waves
 * @returns {Group[]}
 */
function byWave(nodes, waves) {
  const waveOf = new Map(waves.flatMap((wave) => wave.nodes.map((name) => [name, wave])));
  const members = Map.groupBy(nodes, (node) => waveOf.get(node.name));
  const groups = waves.map((wave) => ({ title: waveName(wave), wave, nodes: members.get(wave) ?? [] }));
  const rest = members.get(undefined);
  return rest ? [...groups, { title: waves.length > 0 ? "Left out" : "All nodes", nodes: rest }] : groups;
}

/** @param {Wave} wave */
export function waveName({ number, canary }) {
  return canary ? "Canaries" : `Wave ${number}`;
}

/** @param {Wave} wave */
function waveKeys({ policy, empty }) {
  const { selector, concurrency, failureTolerance, soak, approval } = policy;
  const keys = [
    empty,
    selector,
    concurrency && `concurrency ${concurrency}`,
    failureTolerance && `tolerance ${failureTolerance}`,
    soak && `then a soak of ${soak}`,
    approval && "then approval",
  ];
  return keys.filter(Boolean);
}

/**
 * @param {Group} group
 * @param {string} size
 * @param {string | null} chosen
 */
function cells({ title, wave, nodes }, size, chosen) {
  const stop = Math.max(
    0,
    nodes.findIndex((node) => node.name === chosen),
  );
  const link = here({ node: "" });
  const prefix = `${link}${link.includes("?") ? "&" : "?"}node=`;
  const cell = (/** @type {NodeProgress} */ node, /** @type {number} */ index) => {
    const state = node.awaitingApproval ? "awaiting approval" : node.state.toLowerCase();
    const label = [`${node.name}: ${state}`, node.step, node.reason].filter(Boolean).join(", ");
    const props = {
      href: prefix + encodeURIComponent(node.name),
      class: `cell ${node.awaitingApproval ? "Warning" : node.state}`,
      title: label,
      "aria-label": label,
      "aria-current": node.name === chosen && "true",
      tabindex: index === stop ? 0 : -1,
    };
    const mark = node.awaitingApproval ? "‖" : MARKS[node.state];
    return h("a", props, size === "named" ? `${mark} ${node.name}` : mark);
  };
  const states = /** @type {const} */ ({
    Pending: "Pending",
    Running: "Running",
    Passed: "Succeeded",
    Ended: "Succeeded",
    Stopped: "Cancelled",
  });
  const notes = [count(nodes.length, "node"), ...(wave ? waveKeys(wave) : [])].join(", ");
  const heading = h(
    "header",
    {},
    h("h3", {}, title),
    wave && badge(states[wave.phase], wave.phase),
    h("span.muted", {}, notes),
  );
  return h(
    "div",
    {},
    heading,
    h(`div.cells.${size}`, { role: "group", "aria-label": title, onkeydown: move }, nodes.map(cell)),
  );
}

/** @param {KeyboardEvent} event */
function move(event) {
  const cells = /** @type {HTMLElement[]} */ ([.../** @type {HTMLElement} */ (event.currentTarget).children]);
  const at = cells.indexOf(/** @type {HTMLElement} */ (event.target));
  const secondRow = cells.findIndex((cell) => cell.offsetTop !== cells[0]?.offsetTop);
  const across = secondRow < 0 ? cells.length : secondRow;
  const to = {
    ArrowLeft: at - 1,
    ArrowRight: at + 1,
    ArrowUp: at - across,
    ArrowDown: at + across,
    Home: 0,
    End: cells.length - 1,
  }[event.key];
  if (to === undefined || event.altKey) return;
  event.preventDefault();
  cells[to]?.focus();
}
