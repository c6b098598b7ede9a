// What hangs on a label, such as its arguments. Finding out takes the server time, so it is asked.

/** @import { Answer, Trigger } from "./types.js" */
/** @typedef {[sentence_id: number, label: Trigger]} Placed */

/** @type {(sentenceId: number, label: Trigger) => string} */
const keyOf = (sentenceId, { start, end, type }) => [sentenceId, start, end, type].join(" ");

export class Dependents {
  /** @type {Map<string, string[]>} */
  #known = new Map();
  /** @type {Placed[]} */
  #wanted = [];

  /** The labels that the next request asks about. */
  get missing() {
    return this.#wanted.filter((label) => !this.of(...label));
  }

  /** @type {(sentenceId: number, label: Trigger) => string[] | undefined} */
  of(sentenceId, label) {
    return this.#known.get(keyOf(sentenceId, label));
  }

  /** @param {Placed[]} labels */
  want(labels) {
    this.#wanted = labels;
  }

  /** @param {Answer} answer */
  receive({ dependents = [] }) {
    for (const [sentenceId, label, lines] of dependents)
      this.#known.set(keyOf(sentenceId, label), lines);
  }
}
