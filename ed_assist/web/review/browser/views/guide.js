// Draws what stands beside a card: a type's guideline, and labelled uses to compare with.

import { el } from "../dom.js";
import { spaceBefore } from "../text.js";

/** @import { Guide } from "../types.js" */

/** @type {(guides: Guide[], type: string) => Guide | undefined} */
const guideOf = (guides, type) => guides.find((guide) => guide.name === type);

/**
 * The attribute that colours an element by its event type.
 * @type {(guides: Guide[], type: string) => { "--hue": number }}
 */
export const colourOf = (guides, type) => ({ "--hue": guideOf(guides, type)?.hue ?? 0 });

/** @type {(guides: Guide[], type: string) => HTMLElement} */
export function guidePanel(guides, type) {
  /** @param {string} text */
  const faint = (text) => el("p.faint", {}, text);
  if (!type) return el("aside", {}, faint("Press T to choose a type, and see its guideline."));
  const { guideline = "", examples = [] } = guideOf(guides, type) ?? {};
  return el(
    "aside",
    colourOf(guides, type),
    el("h3", {}, type),
    guideline
      ? el("p.guideline", { dir: "auto" }, guideline)
      : faint("No guideline has been written on the Event types page."),
    el("h4", {}, "Labelled examples"),
    examples.length ? examples.map(example) : faint("The corpus has none."),
  );
}

/** @param {string[]} parts The text before a trigger, the trigger, and the text after it. */
function example(parts) {
  const [before, trigger, after] = parts.map((part) => part.split(" ").filter(Boolean));
  const tokens = [...before, ...trigger, ...after];
  const [start, end] = [before.length, before.length + trigger.length];
  const spaced = tokens.map((token, index) => (spaceBefore(tokens, index) ? " " : "") + token);
  return el(
    "p.example",
    { dir: "auto" },
    spaced.slice(0, start).join(""),
    spaceBefore(tokens, start) && " ",
    el("b", {}, spaced.slice(start, end).join("").trimStart()),
    spaced.slice(end).join(""),
  );
}
