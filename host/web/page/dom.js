// Describes elements, and changes the document to match. An element that stays keeps its focus, its selection and what
// was typed into it, so a page can be drawn again every second. A string is always a text node, never HTML.

/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Props */
/** @typedef {{tag: string, props: Props, children: Item[]}} Described */
/** @typedef {Described | string} Item */
/** @typedef {Item | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */

/** These change the direction of what follows, which would make a line read as another. */
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;
const SVG_TAGS = new Set(["svg", "path"]);
/** @type {WeakMap<Element, Item[]>} */
const drawn = new WeakMap();

/**
 * `selector` is a tag with classes, as in `a.cell.wide`. A prop `onclick` is a handler, `--x` is a CSS variable, and a
 * `key` keeps an element with its item when others come and go. A child that is absent keeps its place, so that those
 * after it stay the same elements.
 * @param {string} selector
 * @param {Props} [props]
 * @param {...Child} children
 * @returns {Described}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const all = [...classes, props.class].filter(Boolean).join(" ");
  const items = children.flat().map(toItem);
  return { tag: tag || "div", props: { ...props, class: all || undefined }, children: items };
}

/** @param {Leaf} child */
function toItem(child) {
  if (typeof child === "string") return child.replace(REORDERING, "\ufffd");
  return typeof child === "number" ? String(child) : child || "";
}

/**
 * @param {Element} parent
 * @param {Item[]} items
 */
export function draw(parent, items) {
  const before = drawn.get(parent) ?? [];
  const nodes = [...parent.childNodes];
  const keyed = new Map(before.map((item, index) => [keyOf(item), index]));
  const wanted = items.map((item, index) => {
    const key = keyOf(item);
    const at = key === undefined ? index : (keyed.get(key) ?? -1);
    keyed.delete(key);
    const [old, node] = [before[at], nodes[at]];
    if (node && typeof old === "string" && typeof item === "string") {
      if (old !== item) node.nodeValue = item;
    } else if (node instanceof Element && typeof old === "object" && typeof item === "object" && isSame(old, item)) {
      update(node, old.props, item);
    } else {
      return create(item);
    }
    return node;
  });
  // Those that go are removed first, so that those that stay need not move, which would take their focus.
  const kept = new Set(wanted);
  for (const node of nodes) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, items);
}

/** @param {Item} item */
function keyOf(item) {
  return typeof item === "string" ? undefined : item.props.key;
}

/**
 * @param {Described} old
 * @param {Described} item
 */
function isSame(old, item) {
  return old.tag === item.tag && old.props.key === item.props.key;
}

/** @param {Item} item */
function create(item) {
  if (typeof item === "string") return document.createTextNode(item);
  const element = SVG_TAGS.has(item.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", item.tag)
    : document.createElement(item.tag);
  update(element, {}, item);
  return element;
}

/**
 * @param {Element} element
 * @param {Props} old
 * @param {Described} item
 */
function update(element, old, { props, children }) {
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (value === old[name] || name === "key") continue;
    if (name.startsWith("on")) {
      Reflect.set(element, name, value ?? null);
    } else if (name.startsWith("--")) {
      /** @type {HTMLElement} */ (element).style.setProperty(name, String(value ?? ""));
    } else if (value === undefined || value === false) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  // The attribute is only what a field starts with.
  if (element instanceof HTMLInputElement && "value" in props && element !== document.activeElement) {
    element.value = String(props.value);
  }
  if (children.length > 0 || element.firstChild) draw(element, children);
}

/** Has the page drawn again, after a change to something that it shows. */
export function redraw() {
  window.dispatchEvent(new Event("redraw"));
}
