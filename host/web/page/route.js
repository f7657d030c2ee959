// All that a page shows is named by the address's fragment, so that any view can be shared.

/** @import {JobRef} from "./types.d.ts" */
/** @typedef {{path: string[], query: URLSearchParams}} Route */

/** @returns {Route} */
export function current() {
  const [path = "", query] = location.hash.replace(/^#\/?/, "").split("?");
  const decode = (/** @type {string} */ part) => new URLSearchParams(`part=${part}`).get("part") ?? "";
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

/**
 * @param {string[]} path
 * @param {Record<string, string>} [query] Empty values are left out.
 */
export function href(path, query = {}) {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${path.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

/**
 * @param {JobRef} job
 * @param {Record<string, string>} [query]
 */
export function jobHref({ apiVersion, kind, namespace, name }, query) {
  const word = `${kind.toLowerCase()}.${apiVersion.split("/")[0]}`;
  return href(["jobs", word, ...(namespace ? [namespace] : []), name], query);
}

/**
 * This page, with some of its query changed.
 * @param {Record<string, string>} changes
 */
export function here(changes) {
  const { path, query } = current();
  return href(path, { ...Object.fromEntries(query), ...changes });
}

/**
 * Changes the query without a new entry in the browser's history.
 * @param {Record<string, string>} changes
 */
export function refine(changes) {
  location.replace(here(changes));
}
