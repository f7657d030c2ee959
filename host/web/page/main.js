// The frame of every page, and the loop that keeps its data current.

/** @import {Child} from "./dom.js" */
/** @import {Route} from "./route.js" */
/** @import {Envelope} from "./types.d.ts" */
import { describe, keepToken, Refused, request } from "./api.js";
import { draw, h } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { nodePage, nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { planPage } from "./plan.js";
import { pluginPage, pluginsPage } from "./plugins.js";
import { current } from "./route.js";
import { badge, empty, prose } from "./widgets.js";
import { capital, clock } from "./words.js";

/** @typedef {{title: string, source: string, render: (data: any) => Child}} Page */

const POLL_MILLISECONDS = 1000;
const GIVE_UP_MILLISECONDS = 15000;
const SECTIONS = ["jobs", "nodes", "plugins", "plan"];
const THEME = "phasegate-theme";

/** @type {{place: string, answer?: Envelope, at?: number, tag?: string, error?: unknown}} */
let seen = { place: "" };
/** @type {Omit<Envelope, "data"> | undefined} */
let link;
let round = 0;

/**
 * @param {Route} route
 * @returns {Page}
 */
function pageOf(route) {
  const [section, name] = route.path;
  if (!section) return overviewPage();
  if (section === "jobs") return route.path.length > 2 ? jobPage(route) : jobsPage(route);
  if (section === "nodes") return name ? nodePage(name) : nodesPage(route);
  if (section === "plugins") return name ? pluginPage(name) : pluginsPage();
  if (section === "plan") return planPage();
  const render = () => empty("There is no such page", h("a", { href: "#/" }, "Go to the overview"));
  return { title: "Not found", source: "plugins", render };
}

async function poll() {
  const own = ++round;
  try {
    const headers = { "if-none-match": seen.tag ?? "" };
    const response = await request(pageOf(current()).source, {
      headers,
      signal: AbortSignal.timeout(GIVE_UP_MILLISECONDS),
    });
    const answer = response.status === 304 ? seen.answer : await response.json();
    if (own !== round) return;
    seen = { place: seen.place, answer, at: Date.now(), tag: response.headers.get("etag") ?? seen.tag };
    link = answer;
  } catch (error) {
    if (own !== round) return;
    seen.error = error;
  }
  render();
  setTimeout(() => own === round && poll(), document.hidden ? 10 * POLL_MILLISECONDS : POLL_MILLISECONDS);
}

function navigate() {
  const token = /^#token=(\w+)/.exec(location.hash)?.[1];
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/");
  }
  const place = current().path.join("/");
  const hasMoved = place !== seen.place;
  if (hasMoved) seen = { place };
  render();
  if (hasMoved) {
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }
  poll();
}

/**
 * Why what is shown cannot be believed: a word for the header, and the sentences for a banner.
 * @returns {[string, string[]] | undefined}
 */
function trouble() {
  const since = seen.at ? ` What you see is from ${clock(seen.at)}.` : "";
  if (seen.error) return ["Offline", [`${describe(seen.error)}.${since}`]];
  if (!link) return undefined;
  const { host, problems } = link;
  if (host.leading === false) return ["No host", [host.warning ?? "", ...problems]];
  const isForbidden = host.warning?.includes("is forbidden");
  if (isForbidden) return ["Incomplete", [host.warning ?? "", ...problems]];
  if (host.leading === null) return ["Cluster lost", [`${host.warning}. What you see may be out of date.`]];
  return problems.length > 0 ? ["Incomplete", problems] : undefined;
}

function tokenForm() {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const typed = String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("address"));
    keepToken(/(\w*)\s*$/.exec(typed)?.[1] ?? "");
    poll();
  };
  const input = h("input", { name: "address", autocomplete: "off", placeholder: "http://127.0.0.1:8642/#token=…" });
  const field = h("label.field", {}, h("span", {}, "That address"), input);
  const hint = prose("Each run of `phasegate ui` prints an address with a new token. Open it, or paste it here.");
  return h(
    "form.card.narrow",
    { onsubmit },
    h("h1", {}, "This page is locked"),
    h("p", {}, hint),
    field,
    h("button.primary", {}, "Unlock"),
  );
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  localStorage.setItem(THEME, root.theme);
}

/** @param {string | undefined} state */
function header(state) {
  const section = current().path[0] ?? "";
  const tab = (/** @type {string} */ name) =>
    h("a", { href: `#/${name}`, "aria-current": name === section && "page" }, capital(name || "overview"));
  const skip = h("button.skip", { onclick: () => document.querySelector("main")?.focus() }, "Skip to the content");
  return h(
    "header.top",
    {},
    skip,
    h("a.brand", { href: "#/" }, h("img", { src: "/icon.svg", alt: "" }), "Phasegate"),
    h("nav.tabs", { "aria-label": "Sections" }, ["", ...SECTIONS].map(tab)),
    h("span.who", {}, link && `${link.user} at ${new URL(link.server).host}`),
    h("span.link", {}, state ? badge("Failed", state) : link && badge("Succeeded", "Live")),
    h("button.theme", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
  );
}

function render() {
  // The address changes a moment before `hashchange` says so, and what was seen belongs to the page before.
  if (current().path.join("/") !== seen.place) return;
  const page = pageOf(current());
  const isLocked = seen.error instanceof Refused && seen.error.status === 401;
  const [state, sentences] = isLocked ? ["Locked"] : (trouble() ?? []);
  const lines = sentences?.map((sentence) => h("p", {}, prose(capital(sentence))));
  const banner = h("div.banner", { role: "alert", hidden: !lines }, h("strong", {}, state), h("div", {}, lines));
  const waiting = !seen.error && h("p.muted", {}, "Loading…");
  const content = isLocked ? tokenForm() : seen.answer ? page.render(seen.answer.data) : waiting;
  const isStale = Boolean(lines) && state !== "Incomplete";
  const main = h("main", { tabindex: -1, class: isStale ? "stale" : "" }, h("div.page", { key: seen.place }, content));
  document.title = `${state ? `${state}: ` : ""}${page.title} · Phasegate`;
  const focused = document.activeElement;
  draw(/** @type {HTMLElement} */ (document.getElementById("app")), [header(state), banner, main]);
  // What had the focus has moved or gone. A keyboard user should not have to start again from the top.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    (focused.isConnected ? focused : document.querySelector("main"))?.focus({ preventScroll: true });
  }
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
addEventListener("hashchange", navigate);
addEventListener("redraw", render);
document.addEventListener("visibilitychange", poll);
navigate();
