// The search field with which a reviewer chooses among all the event types.

import { button, el, textInput } from "../dom.js";
import { colourOf } from "./guide.js";

/** @import { Guide } from "../types.js" */

/** @type {(guides: Guide[], onChoose: (type: string) => void) => HTMLElement} */
export function typePicker(guides, onChoose) {
  const list = el("div.choices", { role: "listbox" });
  /** @type {string[]} */
  let matches = [];
  let selected = 0;
  /** @param {number} index */
  const select = (index) => {
    matches = matching(
      guides.map((guide) => guide.name),
      input.value,
    );
    selected = Math.max(0, Math.min(index, matches.length - 1));
    const options = matches.map((type) => {
      const look = {
        ...colourOf(guides, type),
        role: "option",
        "aria-selected": type === matches[selected],
      };
      return button(".chip.offer", "", type, () => onChoose(type), look);
    });
    list.replaceChildren(...options);
    if (!matches.length) list.append("No such type. Types are added on the Event types page.");
    options[selected]?.scrollIntoView({ block: "nearest" });
  };
  const input = textInput({
    "aria-label": "Find a type",
    placeholder: "Type a few letters, then Enter",
    oninput: () => select(0),
    onkeydown: (event) => {
      if (event.key === "Enter" && matches.length) onChoose(matches[selected]);
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      select(selected + step);
    },
  });
  select(0);
  return el("div.panel", {}, input, list);
}

/**
 * The types that contain the query: an exact match first, then those with a part that starts so.
 * @type {(types: string[], query: string) => string[]}
 */
function matching(types, query) {
  const typed = query.trim().toLowerCase();
  /** @param {string} type */
  const rank = (type) => {
    const name = type.toLowerCase();
    return name === typed
      ? 2
      : Number(name.split(/[.:_ -]/).some((part) => part.startsWith(typed)));
  };
  return types
    .filter((type) => type.toLowerCase().includes(typed))
    .sort((one, other) => rank(other) - rank(one));
}
