// Draws what stands beside a card: a type's guideline, and labelled uses to compare with.

import { el } from "../dom.js";
import { spaceBefore } from "../text.js";

/** @import { Child, Excerpt, Guide, Nearest } from "../types.js" */

/** @type {(guides: Guide[], type: string) => Guide | undefined} */
const guideOf = (guides, type) => guides.find((guide) => guide.name === type);

/**
 * The attribute that colours an element by its event type.
 * @type {(guides: Guide[], type: string) => { "--hue": number }}
 */
export const colourOf = (guides, type) => ({ "--hue": guideOf(guides, type)?.hue ?? 0 });

/**
 * A type's guideline, with the nearest uses that have the type, or else with its usual examples.
 * @param {Guide[]} guides
 * @param {string} type
 * @param {{ nearest?: Nearest, tokens?: string[], below?: Child }} card `tokens` is its sentence.
 */
export function guidePanel(guides, type, { nearest, tokens = [], below } = {}) {
  /** @param {string} text */
  const faint = (text) => el("p.faint", {}, text);
  if (!type) return el("aside", {}, faint("Press T to choose a type, and see its guideline."));
  const { guideline = "", examples = [] } = guideOf(guides, type) ?? {};
  const alike = nearest?.labelled.filter((use) => use.type === type) ?? [];
  const uses = alike.length
    ? alike.map(({ excerpt, is_added }) => example(excerpt, is_added && addedTag()))
    : examples.filter((excerpt) => !isFrom(tokens, excerpt)).map((excerpt) => example(excerpt));
  return el(
    "aside",
    colourOf(guides, type),
    el("h3", {}, type),
    guideline
      ? el("p.guideline", { dir: "auto" }, guideline)
      : faint("No guideline has been written on the Event types page."),
    el("h4", {}, alike.length ? "Nearest labelled uses" : "Labelled examples"),
    uses.length ? uses : faint("There are none yet."),
    below,
  );
}

/**
 * The uses that speak against these types: the word with other types, and where it was rejected.
 * @type {(guides: Guide[], types: string[], nearest: Nearest) => Child}
 */
export function usesAgainst(guides, types, { labelled, rejected }) {
  const others = labelled.flatMap(({ excerpt, type, is_added }) => {
    if (type === null || types.includes(type)) return [];
    const tag = el("small.tag", {}, (is_added ? "+" : "") + type);
    return example(excerpt, tag, colourOf(guides, type));
  });
  const refusals = rejected.map(({ excerpt, type }) =>
    example(excerpt, el("small.tag", {}, `not ${type ?? "an event"}`), { "data-rejected": "" }),
  );
  return [
    refusals.length > 0 && [el("h4", {}, "Nearest rejected use"), refusals],
    others.length > 0 && [el("h4", {}, "As other types"), others],
  ];
}

const addedTag = () => el("small.tag", { title: "Added or corrected in review" }, "accepted");

/** @type {(tokens: string[], excerpt: Excerpt) => boolean} */
function isFrom(tokens, excerpt) {
  const words = excerpt.filter(Boolean).join(" ");
  return tokens.join(" ").includes(words.replace(/^… | …$/g, ""));
}

/** @type {(parts: Excerpt, tag?: Child, look?: Record<string, unknown>) => HTMLElement} */
function example(parts, tag, look) {
  const [before, trigger, after] = parts.map((part) => part.split(" ").filter(Boolean));
  const tokens = [...before, ...trigger, ...after];
  const [start, end] = [before.length, before.length + trigger.length];
  const spaced = tokens.map((token, index) => (spaceBefore(tokens, index) ? " " : "") + token);
  return el(
    "p.example",
    { dir: "auto", ...look },
    spaced.slice(0, start).join(""),
    spaceBefore(tokens, start) && " ",
    el("b", {}, spaced.slice(start, end).join("").trimStart()),
    tag,
    spaced.slice(end).join(""),
  );
}
