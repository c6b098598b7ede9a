// The view for a concordance: lines that are judged in groups, and single cards between them.

import { el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { covers } from "../text.js";
import { goToSearch, idOfLine, LineList } from "./line_list.js";
import { TriggerView } from "./triggers.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Entry, Key, NewEntry, OpenCard, Side, TriggerCard, View } from "../types.js" */
/** @import { ConcordanceBatch, Line, WordSummary } from "./concordance_types.js" */

/** Stands for the lines wherever the session expects a card. No sentence has the id 0. */
const LINES = /** @type {const} */ ({ lines: true });
/** @typedef {TriggerCard | typeof LINES} Card */

/** @implements {View<Card>} */
export class ConcordanceView {
  cards = [LINES];
  emptyText = "";
  /** @type {Map<number, WordSummary>} */
  words = new Map();
  /** @type {Line[]} With the skipped ones, so that an undo finds them in their place. */
  #lines = [];
  /** @type {Map<string, Line[]>} The lines that each entry took away, by its uid. */
  #judged = new Map();
  /** @type {Line | null} The line whose card has been asked for. */
  opening = null;
  /** @type {ConcordanceBatch["filter"] | undefined} */
  #filter;
  #singleCards;
  #list;

  /** @param {ReviewSession<any, ConcordanceBatch>} session */
  constructor(session) {
    this.session = session;
    this.#singleCards = new TriggerView(session);
    this.#list = new LineList(this);
  }

  get cache() {
    return this.#singleCards.cache;
  }

  get #rechecks() {
    return this.#singleCards.cards.slice(this.session.batch.opened ? 1 : 0);
  }

  get #showsRecheck() {
    return this.#rechecks.some((card) => this.session.queue.isCurrent(card));
  }

  /** A recheck gets none, since its nearest uses would show the verdict of its group. */
  get evidence() {
    return this.#showsRecheck ? undefined : this.#singleCards.evidence;
  }

  /** The lines to show, in their order. */
  get lines() {
    const skipped = new Set(this.session.queue.skipped.map(String));
    return this.#lines.filter((line) => !skipped.has(idOfLine(line)));
  }

  takeBatch() {
    const { batch, outbox } = this.session;
    if (batch.filter !== this.#filter) {
      this.#filter = batch.filter;
      this.#lines = [];
      this.#judged.clear();
      this.opening = null;
      this.#list = new LineList(this);
    }
    for (const [word, summary] of Object.entries(batch.words)) this.words.set(+word, summary);
    const kept = batch.reorders ? this.#linesToKeep() : [];
    const keptIds = new Set(kept.map(idOfLine));
    const unsent = outbox.standing();
    const fresh = batch.lines.filter(
      (line) => !keptIds.has(idOfLine(line)) && !unsent.some((entry) => decides(entry, line)),
    );
    this.#lines = [...kept, ...fresh];

    const hasAllCards = this.#singleCards.takeBatch();
    if (hasAllCards && this.opening && String(batch.opened) === idOfLine(this.opening)) {
      this.opening = null;
      this.session.show(this.#singleCards.cards[0]);
    } else if (!batch.query && !this.lines.length && this.session.queue.isCurrent(LINES)) {
      this.moveOn();
    }
    return hasAllCards;
  }

  /** Verdicts reorder the lines, but not those in view, nor the rest of the last word in view. */
  #linesToKeep() {
    const lines = this.#lines;
    let last = lines.findLastIndex((line) => this.#list.hasShown(line));
    while (last >= 0 && lines[last + 1]?.word === lines[last].word) last += 1;
    return lines.slice(0, last + 1);
  }

  asks() {
    const line = this.opening;
    return {
      ...this.#singleCards.asks(),
      opened: line && { word: line.key, trigger: this.#list.triggerOf(line) },
      lines: this.lines.filter((other) => this.#list.hasShown(other)).map(({ key }) => key),
    };
  }

  /** @type {(card: Card) => Key} */
  keyOf(card) {
    return "lines" in card ? [0, 0] : this.#singleCards.keyOf(card);
  }

  /** @type {(card: Card, unsent: Entry[]) => boolean} */
  isDecided(card, unsent) {
    return !("lines" in card) && this.#singleCards.isDecided(card, unsent);
  }

  /** @type {(card: Card, verdict?: Partial<Side>) => OpenCard} */
  open(card, verdict) {
    if ("lines" in card) return this.#list;
    const single = this.#singleCards.open(card, verdict);
    const back = () => this.session.show(LINES);
    return {
      keys: () => ({ ...single.keys(), backspace: back, "/": goToSearch }),
      draw: (container) => single.draw(container),
      fromServer: () => single.fromServer?.(),
    };
  }

  /** @type {(entry: Entry) => NewEntry} */
  reversalOf(entry) {
    return { ...undoOf(entry), lines: entry.lines?.map(undoOf) };
  }

  /** @param {Entry} entry */
  onEntry(entry) {
    if (entry.undoes) {
      const restored = this.#judged.get(entry.undoes) ?? [];
      const ids = new Set(restored.map(idOfLine));
      this.#lines = [...restored, ...this.#lines.filter((line) => !ids.has(idOfLine(line)))];
      if (entry.lines) this.#list.startAgain();
      return;
    }
    /** @param {Line} line */
    const isJudged = (line) => (entry.lines ?? [entry]).some((part) => decides(part, line));
    this.#judged.set(entry.uid, this.#lines.filter(isJudged));
    this.#lines = this.#lines.filter((line) => !isJudged(line));
  }

  /** @param {Line | null} line Null stops waiting for a card. */
  openCard(line) {
    this.opening = line;
    if (line) this.session.requester.hurry();
    this.session.draw();
  }

  /** Shows a recheck if one is due, and otherwise the next lines. */
  moveOn() {
    const { outbox, queue } = this.session;
    const skipped = new Set(queue.skipped.map(String));
    const recheck = this.#rechecks.find(
      (card) => !skipped.has(String(this.keyOf(card))) && !this.isDecided(card, outbox.standing()),
    );
    this.session.show(recheck ?? LINES);
  }

  progress() {
    const { batch, queue } = this.session;
    const card = queue.current;
    if (card && !("lines" in card)) {
      const back = [el("kbd", {}, "Backspace"), " returns to the lines"];
      return this.#showsRecheck ? "Recheck: judge this line of an earlier group on its own." : back;
    }
    if (!batch.query) return "Suggested uses, the likeliest first";
    const count = new Intl.NumberFormat("en").format(batch.left ?? 0);
    return [el("b", {}, count), batch.left === 1 ? " use" : " uses"];
  }
}

/** @type {(entry: NewEntry, line: Line) => boolean} */
function decides({ sentence_id, shown, accepted, on_label }, { key, state }) {
  if (state !== "open" || sentence_id !== key[0] || on_label) return false;
  return shown?.start === key[1] || Boolean(accepted && covers(accepted, key[1]));
}
