// Which card is on screen, which comes next, and what can be undone.

/** @import { Entry, Key, Step, View } from "./types.js" */

const UNDO_STEPS = 30;

/** @template Card */
export class CardQueue {
  /** @type {Card | null} A new batch never replaces the card on screen. */
  current = null;
  /** @type {Step<Card>[]} What can be undone, oldest first. It survives a reload. */
  steps;
  /** @type {Key[]} */
  skipped;
  /** @type {Card[]} Cards that an undo pushed off the screen. They come first. */
  #displaced = [];
  #view;
  #storageKey;

  /**
   * @param {View<Card>} view
   * @param {string} name The key under which the steps are stored.
   */
  constructor(view, name) {
    this.#view = view;
    this.#storageKey = `ed-assist:steps:${name}`;
    const stored = JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "{}");
    this.steps = stored.steps ?? [];
    this.skipped = stored.skipped ?? [];
  }

  /** @param {Card} card */
  isCurrent(card) {
    return this.current !== null && this.#idOf(this.current) === this.#idOf(card);
  }

  /**
   * Returns the next card that is neither skipped nor decided, or null.
   * @param {Entry[]} unsent
   */
  takeNext(unsent) {
    const view = this.#view;
    const skipped = new Set(this.skipped.map(String));
    /** @param {Card} card */
    const isOpen = (card) => !skipped.has(this.#idOf(card)) && !view.isDecided(card, unsent);
    this.#displaced = this.#displaced.filter(isOpen);
    const open = view.cards.filter(isOpen);
    // The other cards of a sentence or document come while it is still in mind.
    const group = this.current && view.keyOf(this.current)[0];
    const sibling = open.find((card) => view.keyOf(card)[0] === group);
    return this.#displaced.shift() ?? sibling ?? open.at(0) ?? null;
  }

  restart() {
    this.#displaced = [];
    this.current = null;
  }

  /** @param {Step<Card>} step */
  remember(step) {
    this.steps = [...this.steps, step].slice(-UNDO_STEPS);
    if (!step.entry) this.skipped.push(...this.#skipsOf(step));
    this.#store();
  }

  /**
   * Drops the step of an entry that was refused or taken back.
   * @param {string} uid
   */
  forget(uid) {
    this.steps = this.steps.filter((step) => step.entry?.uid !== uid);
    this.#store();
  }

  /** Goes back to the card of the last step, and returns that step. */
  stepBack() {
    const step = this.steps.pop();
    if (!step) return null;
    const unskipped = new Set(step.entry ? [] : this.#skipsOf(step).map(String));
    this.skipped = this.skipped.filter((key) => !unskipped.has(String(key)));
    if (!this.isCurrent(step.card)) {
      if (this.current) this.#displaced.unshift(this.current);
      this.current = step.card;
    }
    this.#store();
    return step;
  }

  unskip() {
    this.skipped = [];
    this.steps = this.steps.filter((step) => step.entry);
    this.#store();
  }

  /** @param {Step<Card>} step */
  #skipsOf(step) {
    return step.skips ?? [this.#view.keyOf(step.card)];
  }

  /** @param {Card} card */
  #idOf(card) {
    return String(this.#view.keyOf(card));
  }

  #store() {
    const { steps, skipped } = this;
    sessionStorage.setItem(this.#storageKey, JSON.stringify({ steps, skipped }));
  }
}
