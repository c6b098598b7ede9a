// The evidence that comes apart from the cards: the nearest uses, and what the source file has.

import { el } from "../dom.js";
import { textOf } from "../text.js";

/** @import { InSource, Key, Nearest, Passage, TriggerBatch } from "../types.js" */

/** The nearest uses are kept for this many cards, which covers those that an undo can reach. */
const CARDS_KEPT = 200;

export class CardEvidence {
  /** @type {Map<string, Nearest>} */
  #nearest = new Map();
  /** @type {InSource | undefined} */
  #source;
  /** @type {number | null} The sentence whose entities the reviewer has asked for. */
  sourceOf = null;

  /** @param {TriggerBatch} batch */
  receive({ nearest = [], source = this.#source }) {
    for (const [key, uses] of nearest) {
      this.#nearest.delete(String(key));
      this.#nearest.set(String(key), uses);
    }
    this.#nearest = new Map([...this.#nearest].slice(-CARDS_KEPT));
    this.#source = source;
  }

  /** @param {Key} key */
  nearest(key) {
    return this.#nearest.get(String(key));
  }

  /** What the file has in the sentence that was asked for, once the server has said. */
  get source() {
    return this.#source?.sentence_id === this.sourceOf ? this.#source : undefined;
  }

  asks() {
    return { source_of: this.source ? null : this.sourceOf };
  }
}

/** @type {(source: InSource | undefined, passage: Passage) => HTMLElement} */
export function sourcePanel(source, { tokens }) {
  /** @param {string} text */
  const faint = (text) => el("p.faint", {}, text);
  const entities = source?.entities?.map(([text, type]) =>
    el("span.entity", { dir: "auto" }, text, type && el("small", {}, type)),
  );
  const events = source?.arguments.map(([label, lines]) =>
    el("p", { dir: "auto" }, el("b", {}, textOf(tokens, label)), `: ${lines.join("; ")}`),
  );
  return el(
    "section.source",
    {},
    el("h4", {}, "What the source file has in this sentence"),
    source
      ? [
          entities?.length
            ? el("p.entities", {}, entities)
            : faint(entities ? "No entities." : "Entities are not read from this format."),
          events?.length ? events : faint("No label here has arguments."),
        ]
      : faint("Looking it up…"),
  );
}
