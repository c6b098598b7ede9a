// Builds elements. Strings always become text nodes, so corpus text is never markup.

/** @import { Child } from "./types.js" */

/**
 * Listeners start with "on", and CSS variables with "--". Null and undefined are left out.
 * @typedef {Record<string, unknown> & {
 *   onclick?: (event: MouseEvent) => unknown,
 *   onmousedown?: (event: MouseEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 * }} Attributes
 */

/**
 * An HTML element. `tag` may name classes, as in "span.word.queued".
 * @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement}
 */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return fill(document.createElement(name), classes, attributes, children);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  return fill(node, classes, attributes, children);
}

/** @param {Attributes} attributes */
export function textInput(attributes) {
  return fill(document.createElement("input"), [], attributes, []);
}

/**
 * A button that shows its keyboard shortcut, if it has one.
 * @type {(classes: string, key: Child, label: Child, action: () => void, attributes?: Attributes) => HTMLElement}
 */
export function button(classes, key, label, action, attributes = {}) {
  /** @type {Attributes} */
  const listeners = {
    // It never takes the focus from a click, or Enter and Space would press it again.
    onmousedown: (event) => event.preventDefault(),
    // The second half of a double click would land on a card that has not been read.
    onclick: (event) => event.detail < 2 && action(),
  };
  const shortcut = key && el("kbd", {}, key);
  return el(`button${classes}`, { type: "button", ...listeners, ...attributes }, shortcut, label);
}

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * A small bar, followed by its share as a percentage.
 * @param {number} share
 */
export function meter(share) {
  return [
    el("span.meter", {}, el("i", { "--share": percent(share) })),
    el("b", {}, percent(share)),
  ];
}

/**
 * Scrolls `box` so that the first of `selectors` that matches inside it is in the middle.
 * @type {(box: Element | null, ...selectors: string[]) => void}
 */
export function centre(box, ...selectors) {
  const node = selectors.map((selector) => box?.querySelector(selector)).find(Boolean);
  if (!box || !(node instanceof HTMLElement)) return;
  box.scrollTop = node.offsetTop - (box.clientHeight - node.offsetHeight) / 2;
  box.scrollLeft = node.offsetLeft - box.clientWidth / 2;
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} node
 * @param {string[]} classes
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(node, classes, attributes, children) {
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on"))
      node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name.startsWith("--")) node.style.setProperty(name, String(value));
    else node.setAttribute(name, String(value));
  }
  node.append(...nodesOf(children));
  return node;
}

/** @type {(child: Child) => (Node | string)[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [String(child)] : [];
}
