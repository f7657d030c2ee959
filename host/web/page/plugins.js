// The plugins, and one plugin with its revisions, grants, rules and last refusal.

/** @import {Child} from "./dom.js" */
/** @import {Plugin} from "./types.d.ts" */
import { describe, request } from "./api.js";
import { h, redraw } from "./dom.js";
import { href } from "./route.js";
import { badge, card, empty, facts, flow, prose, table, time } from "./widgets.js";
import { capital } from "./words.js";

/**
 * The config.yaml of one version of one plugin. It is fetched only when that changes, as its ConfigMap is large.
 * @type {{of: string, text?: string, error?: string}}
 */
let config = { of: "" };

export function pluginsPage() {
  const render = (/** @type {Plugin[]} */ plugins) => {
    const none = empty("No plugin has loaded", prose("Run `phasegate install --plugins all`, and start the host."));
    const columns = ["Plugin", "State", "Serves", "Version", "Loaded", "Trouble"];
    return [h("h1", {}, "Plugins"), h("div.card", {}, plugins.length > 0 ? table(columns, plugins.map(row)) : none)];
  };
  return { title: "Plugins", source: "plugins", render };
}

/** @param {Plugin} plugin */
function state({ summary: { serving, trouble } }) {
  if (!serving) return badge("Failed", "Not serving");
  return trouble ? badge("Warning", "Needs a look") : badge("Succeeded", "Serving");
}

/**
 * @param {Plugin} plugin
 * @returns {Child[]}
 */
function row(plugin) {
  const { summary, status } = plugin;
  const loadedAt = status.revisions?.[0]?.loadedAt;
  return [
    [h("a", { href: href(["plugins", summary.name]) }, summary.name), h("div.muted", {}, status.manifest?.description)],
    state(plugin),
    summary.guard ? h("span.muted", {}, "a guard") : status.manifest?.job?.kind,
    status.manifest?.version,
    loadedAt && time(loadedAt),
    summary.trouble && h("span.message", { title: summary.trouble }, prose(summary.trouble)),
  ];
}

/** @param {string} name */
export function pluginPage(name) {
  const render = (/** @type {Plugin[]} */ plugins) => {
    const plugin = plugins.find((it) => it.summary.name === name);
    if (!plugin)
      return h("div.card", {}, empty(`There is no plugin ${name}`, h("a", { href: "#/plugins" }, "See all plugins")));
    const { summary, status } = plugin;
    const { manifest, revisions = [], lastRefusal } = status;
    const kept = revisions.map((it) => [
      it.number,
      it.version,
      h("code", {}, it.digest.slice(7, 19)),
      time(it.loadedAt),
    ]);
    const refusal = lastRefusal && [
      h("p.muted", {}, `${lastRefusal.reason}, `, time(lastRefusal.lastTransitionTime)),
      h("pre", {}, lastRefusal.message),
    ];
    return [
      h("div", {}, h("div.title", {}, h("h1", {}, name), state(plugin)), h("p.about", {}, manifest?.description)),
      summary.trouble && h("p.notice.Failed", {}, prose(capital(summary.trouble))),
      h(
        "div.card",
        {},
        facts([
          ["Serves", manifest?.job && `${manifest.job.kind} (${manifest.job.apiVersion})`],
          ["World", status.world],
          ["Version", manifest?.version],
          ["Required guards", status.requires?.join(", ")],
        ]),
      ),
      h(
        "div.pair",
        {},
        card(
          "Revisions",
          kept.length > 0 ? table(["Number", "Version", "Digest", "Loaded"], kept) : empty("None has loaded"),
        ),
        card("Last refusal", refusal || empty("The host has refused no version")),
      ),
      card("Grants in force", grants(status.grants ?? {})),
      card("Rules and settings", configuration(plugin)),
    ];
  };
  return { title: name, source: "plugins", render };
}

/** @param {NonNullable<Plugin["status"]["grants"]>} grants */
function grants({ resources = [], ...others }) {
  const rows = [
    ...resources.map((it) => [
      it.kind,
      it.verbs.join(", "),
      [it.namespaces?.join(", "), it.labelSelector].filter(Boolean).join("; "),
    ]),
    ...Object.entries(others).map(([name, value]) => [
      name,
      Array.isArray(value) ? value.map(flow).join(", ") : flow(value),
      "",
    ]),
  ];
  return rows.length > 0 ? table(["Of", "Allows", "Only in"], rows) : empty("It has no grants");
}

/** @param {Plugin} plugin */
function configuration({ summary: { name }, status }) {
  const of = `${name} ${status.observedResourceVersion}`;
  if (config.of !== of) {
    /** @type {typeof config} */
    const fetched = { of };
    config = fetched;
    request(`plugin-config?${new URLSearchParams({ name })}`)
      .then(async (response) => Object.assign(fetched, { text: await response.text() }))
      .catch((error) => Object.assign(fetched, { error: describe(error) }))
      .finally(redraw);
  }
  if (config.error) return h("p.notice.Warning", {}, capital(config.error));
  return config.text === "" ? empty("Its config.yaml is empty") : h("pre", { tabindex: 0 }, config.text ?? "Loading…");
}
