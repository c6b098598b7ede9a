// Builds elements. Strings always become text nodes, so corpus text is never markup.

function el(tag, options = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || value === null) continue;
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else node.setAttribute(key, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

function button(classes, key, label, action, options = {}) {
  // It never takes the focus from a click, or Enter and Space would press it again.
  const onmousedown = (event) => event.preventDefault();
  // The second half of a double click would land on a card that has not been read.
  const onclick = (event) => event.detail < 2 && action();
  return el(`button${classes}`, { type: "button", onclick, onmousedown, ...options },
    key && el("kbd", {}, key), label);
}

function isTextField(node) {
  const typed = node.tagName === "INPUT" && !["checkbox", "radio"].includes(node.type);
  return typed || node.tagName === "TEXTAREA" || node.isContentEditable;
}

const percent = (share) => `${Math.round(100 * share)}%`;
