// The dialog of every steering command: its form if it has one, then what will happen, then the confirmation.

/** @import {Child} from "./dom.js" */
/** @import {JobRef} from "./types.d.ts" */
import { describe, post } from "./api.js";
import { draw, h } from "./dom.js";
import { jobHref } from "./route.js";
import { prose } from "./widgets.js";
import { capital, jobName } from "./words.js";

/** @typedef {{command: string, job?: JobRef, node?: string, nodes?: string[], wider?: string}} Command */
/** @typedef {{fields: Child[], read: (form: FormData) => object}} Form */

const TOAST_MILLISECONDS = 6000;
const DANGEROUS = ["cancel", "skip", "revert", "release"];
const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("dialog"));
/** Counts the dialogs, so that a late answer cannot draw into a later one. */
let opened = 0;

/**
 * @param {Command} command
 * @param {string} [text]
 */
export function commandButton(command, text = capital(command.command)) {
  const isNext = ["approve", "resume"].includes(command.command);
  const props = { type: "button", key: command.command, class: isNext ? "primary" : "", onclick: () => open(command) };
  return h("button", props, text);
}

/** @param {Command} command */
function open(command) {
  opened += 1;
  const form = formOf(command);
  if (form) ask(command, form);
  else prepare(command, {});
  dialog.showModal();
}

/**
 * @param {string} name
 * @param {string} label
 * @param {string} example
 */
function field(name, label, example) {
  const input = h("input", { name, placeholder: example, autocomplete: "off", spellcheck: "false" });
  return h("label.field", {}, h("span", {}, label), input);
}

/**
 * @param {Command} command
 * @returns {Form | undefined}
 */
function formOf({ command, nodes, wider }) {
  if (command === "set") {
    const fields = [
      h("p.muted", {}, "What you leave empty stays as it is."),
      field("concurrency", "Concurrency", "such as 5 or 10%"),
      field("failureTolerance", "Failure tolerance", "such as 0.1 or 10%"),
      field("wave", "Only for this wave", "its number"),
      field("soak", "That wave's soak", "such as 10m"),
      field("windows", "Windows", 'such as [{start: "21:00", end: "05:00"}]'),
      field("waves", "Waves, in place of those that have not begun", "such as [{nodes: 10%, soak: 1h}]"),
    ];
    return { fields, read: (form) => ({ fields: Object.fromEntries(form) }) };
  }
  if (command === "skip" && !nodes) {
    const read = (/** @type {FormData} */ form) => ({ nodes: String(form.get("nodes")).match(/[^\s,]+/g) ?? [] });
    return { fields: [field("nodes", "Nodes to leave out", "names, with commas between")], read };
  }
  if (command === "retry" && wider) {
    const box = h("label.check", {}, h("input", { type: "checkbox", name: "everything" }), wider);
    return { fields: [box], read: (form) => ({ everything: form.has("everything") }) };
  }
  return undefined;
}

/**
 * @param {Command} command
 * @param {{step: string, body: Child[], error?: string, button?: string, submit?: (form: FormData) => unknown}} content
 */
function show({ command, job, node }, { step, body, error, button, submit }) {
  const title = `${capital(command)} ${node || !job ? `node ${node}` : `${job.kind} ${jobName(job)}`}`;
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    submit?.(new FormData(/** @type {HTMLFormElement} */ (event.target)));
  };
  const look = step === "confirm" && DANGEROUS.includes(command) ? "danger" : "primary";
  const footer = h(
    "footer",
    {},
    h("button", { type: "button", onclick: () => dialog.close() }, "Close"),
    button && h(`button.${look}`, { type: "submit", disabled: !submit }, button),
  );
  const problem = error && h("p.notice.Failed", { role: "alert" }, prose(capital(error)));
  const heading = h("h2", { id: "dialog-title" }, title);
  draw(dialog, [h("form", { key: `${opened} ${step}`, onsubmit }, heading, h("div", {}, ...body), problem, footer)]);
  if (!dialog.contains(document.activeElement))
    /** @type {HTMLElement} */ (dialog.querySelector("input, button")).focus();
}

/**
 * @param {Command} command
 * @param {Form} form
 * @param {string} [error]
 */
function ask(command, form, error) {
  const content = { step: "ask", body: form.fields, button: "Continue" };
  const submit = (/** @type {FormData} */ data) => {
    show(command, content);
    prepare(command, form.read(data), form);
  };
  show(command, { ...content, error, submit });
}

/**
 * @param {Command} command
 * @param {object} details
 * @param {Form} [form] The form to go back to, if what it had is refused.
 */
async function prepare(command, details, form) {
  const own = opened;
  if (!form) show(command, { step: "wait", body: [h("p.muted", {}, "Working out what will happen…")] });
  try {
    const { id, consequences } = await post("prepare", { ...command, ...details });
    if (own === opened) confirm(command, id, consequences);
  } catch (error) {
    if (own !== opened) return;
    if (form) ask(command, form, describe(error));
    else show(command, { step: "refused", body: [], error: describe(error) });
  }
}

/**
 * @param {Command} command
 * @param {string} id
 * @param {string[]} consequences
 */
function confirm(command, id, consequences) {
  const own = opened;
  const sentences = consequences.map((sentence) => h("li", {}, sentence));
  const body = [
    h("ul.consequences", {}, sentences),
    field("reason", "Why? This is recorded with your name.", "optional"),
  ];
  const content = {
    step: "confirm",
    body,
    button: command.command === "cancel" ? "Cancel the job" : capital(command.command),
  };
  const submit = async (/** @type {FormData} */ form) => {
    show(command, content);
    try {
      const { created, warning } = await post("commit", { id, reason: form.get("reason") });
      if (own === opened) dialog.close();
      toast(warning ? `Done, but ${warning}` : `Done: ${command.command} ${command.node ?? command.job?.name}`);
      if (created) location.hash = jobHref(created);
    } catch (error) {
      if (own === opened && dialog.open) show(command, { step: "refused", body: [], error: describe(error) });
      else toast(`Not done: ${describe(error)}`);
    }
  };
  show(command, { ...content, submit });
}

/** @param {string} text */
export function toast(text) {
  const element = /** @type {HTMLElement} */ (document.getElementById("toast"));
  element.textContent = text;
  setTimeout(() => element.textContent === text && element.replaceChildren(), TOAST_MILLISECONDS);
}
