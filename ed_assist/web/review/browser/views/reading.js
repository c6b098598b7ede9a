// The view for reading a whole document, or an audit's sentences. It shows no suggestion.

import { button, el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { undoButton } from "../status.js";
import { overlap, sameTrigger, sentenceName, textOf } from "../text.js";
import { draftQuestion, drawTriggerCard } from "./trigger_card.js";
import { Draft, passageOf, TriggerEditor } from "./trigger_editor.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Entry, Key, Keys, NewEntry, OpenCard, Passage, ReadingBatch, TriggerCard, View } from "../types.js" */

/**
 * A sentence to read. In an audit it carries its text, since an undo may return to it after the
 * server has stopped sending it. In a document it is only an id, to keep the undo history small.
 * @typedef {TriggerCard | { sentence_id: number }} Sentence
 */

/** @implements {View<Sentence>} */
export class ReadingView {
  /** @type {Sentence[]} */
  cards = [];
  historyPerFilter = true;
  heldText = "The last sentences are with other readers.";
  /** @type {Set<number>} */
  #readIds = new Set();
  /** @type {Entry[]} */
  #flags = [];
  /** @type {Draft | undefined} Its type carries over from one sentence to the next. */
  #draft;

  /** @param {ReviewSession<Sentence, ReadingBatch>} session */
  constructor(session) {
    this.session = session;
    this.audit = session.batch.audit;
    this.emptyText = this.audit
      ? "The audit has been read. Thank you."
      : "This document has no text.";
  }

  takeBatch() {
    const { session } = this;
    const { sheets, read = [], flags = [] } = session.batch;
    const passages = sheets.flatMap((sheet) => sheet.passages);
    this.cards = this.audit ? sheets : passages.map(({ sentence_id }) => ({ sentence_id }));
    this.#readIds = new Set(read);
    this.#flags = [...flags];
    for (const entry of session.outbox.entries()) this.#apply(entry);
    // A document that has been read to its end opens at its start.
    if (this.#isAllRead && !session.queue.current) session.show(this.cards.at(0) ?? null);
    return true;
  }

  get #isAllRead() {
    return !this.audit && this.cards.every((card) => this.isDecided(card));
  }

  /** @type {(card: Sentence) => Key} */
  keyOf(card) {
    return [card.sentence_id, 0];
  }

  /** @param {Sentence} card */
  isDecided(card) {
    return this.#readIds.has(card.sentence_id);
  }

  /** @type {(entry: Entry) => NewEntry} */
  reversalOf(entry) {
    const { decision, sentence_id, audit } = entry;
    return decision === "read" ? { decision: "unread", sentence_id, audit } : undoOf(entry);
  }

  /** @param {Entry} entry */
  onEntry(entry) {
    this.#apply(entry);
    this.session.requester.hurry(); // only a request saves reading marks
  }

  progress() {
    if (this.audit) return null;
    const done = this.cards.filter((card) => this.isDecided(card)).length;
    return [el("b", {}, `${done} of ${this.cards.length}`), " sentences read"];
  }

  /** @type {(sentence: Sentence) => OpenCard} */
  open(sentence) {
    const card = this.#withText(sentence);
    const placeholder = { start: 0, end: 1, type: this.#draft?.type ?? "" };
    this.#draft = new Draft(passageOf(card), placeholder, { adding: true, blank: true });
    const editor = new TriggerEditor(this.session, card, this.#draft);
    return { keys: () => this.#keys(editor), draw: (container) => this.#draw(editor, container) };
  }

  /** @type {(sentence: Sentence) => TriggerCard} */
  #withText(sentence) {
    const { sheets } = this.session.batch;
    const { sentence_id } = sentence;
    if ("passages" in sentence)
      return sheets.find((sheet) => sheet.sentence_id === sentence_id) ?? sentence;
    const [whole] = sheets;
    return { ...whole, sentence_id, position: whole.position + sentence_id - whole.sentence_id };
  }

  /**
   * Shows an entry at once, before the server has received it.
   * @param {Entry} entry
   */
  #apply(entry) {
    const { decision, sentence_id } = entry;
    if (decision === "read" && entry.audit === this.audit) this.#readIds.add(sentence_id);
    if (decision === "unread") this.#readIds.delete(sentence_id);
    if (decision === "flag") this.#flags.push(entry);
    if (decision === "undo") this.#flags = this.#flags.filter(({ uid }) => uid !== entry.undoes);
  }

  /** @param {TriggerEditor} editor */
  #keys(editor) {
    /** @type {Keys} */
    const keys = {
      ...editor.keys(),
      a: () => this.#add(editor),
      f: () => this.#flag(editor),
      enter: () => this.#finish(editor.card),
      escape: () => editor.closePanel(),
    };
    if (!this.audit) {
      keys.arrowdown = () => this.#step(editor.card, 1);
      keys.arrowup = () => this.#step(editor.card, -1);
    }
    return keys;
  }

  /** @param {TriggerEditor} editor */
  #add(editor) {
    const { blank, notes, trigger, type } = editor.draft;
    if (blank) return this.session.refuse("Choose a word first.");
    if (!type) return editor.togglePanel("types");
    const objection = editor.objectionTo("accept");
    if (objection) return this.session.refuse(objection);
    this.#record(editor, `added as ${type}`, {
      decision: "accept",
      shown: trigger,
      accepted: trigger,
      ...notes,
    });
  }

  /** @param {TriggerEditor} editor */
  #flag(editor) {
    const shown = labelUnder(editor.draft);
    if (!shown) return this.session.refuse("Choose one of the corpus's own labels first.");
    const { comment } = editor.draft.notes;
    this.#record(editor, "flagged as wrong", {
      decision: "flag",
      shown,
      accepted: null,
      reason: "",
      comment,
    });
  }

  /**
   * @param {TriggerEditor} editor
   * @param {string} outcome
   * @param {Omit<NewEntry, "sentence_id"> & { shown: import("../types.js").Trigger }} fields
   */
  #record(editor, outcome, fields) {
    const { draft } = editor;
    const { sentence_id, tokens } = draft.passage;
    const verdict = { ...fields, sentence_id, purpose: this.session.batch.purpose };
    this.session.record(verdict, `“${textOf(tokens, fields.shown)}” ${outcome}`);
    draft.reason = "";
    draft.comment = "";
    editor.closePanel();
  }

  /** @param {TriggerCard} card */
  #finish(card) {
    const mark = { decision: "read", sentence_id: card.sentence_id, audit: this.audit };
    this.session.record(mark, `${sentenceName(card.position)} read`);
    if (this.audit) this.session.moveOn();
    else this.#step(card, 1);
  }

  /** @type {(from: Sentence, step: 1 | -1) => void} */
  #step(from, step) {
    const index = this.cards.findIndex((card) => card.sentence_id === from.sentence_id);
    this.session.show(this.cards[index + step] ?? this.cards[index]);
  }

  /** @type {(passage: Passage, token: number, extend: boolean) => void} */
  #clickWord({ sentence_id }, token, extend) {
    if (sentence_id !== this.#draft?.passage.sentence_id) {
      if (this.audit) return;
      this.session.show({ sentence_id });
    }
    const draft = this.#draft;
    if (!draft) return;
    draft.select(token, extend);
    draft.type = labelUnder(draft)?.type ?? draft.type;
    this.session.draw();
  }

  /** @type {(editor: TriggerEditor, container: HTMLElement) => void} */
  #draw(editor, container) {
    const prompt = this.#isAllRead
      ? "Every sentence here has been read. Go on with Next, above."
      : "Does this sentence lack a trigger? Click it, or use ← →.";
    const question = editor.draft.blank ? el("span.ask", {}, prompt) : draftQuestion(editor);
    const actions = [
      button(".accept", "A", "Add trigger", () => this.#add(editor)),
      button("", "F", "Flag the label as wrong", () => this.#flag(editor)),
      button("", "Enter", "Sentence read", () => this.#finish(editor.card)),
      undoButton(this.session),
    ];
    /** @type {import("./trigger_card.js").TextOptions} */
    const text = {
      onWordClick: (passage, token, extend) => this.#clickWord(passage, token, extend),
      ending: this.session.batch.ending,
      isRead: (passage) => this.#readIds.has(passage.sentence_id),
      isFlagged: (passage, label) =>
        this.#flags.some(
          (flag) => flag.sentence_id === passage.sentence_id && sameTrigger(label, flag.shown),
        ),
    };
    const controls = [
      el("div.question", {}, question),
      el("div.actions", {}, actions),
      editor.tools(),
    ];
    drawTriggerCard(container, editor, text, controls);
  }
}

/**
 * The original label that the selection touches, if any.
 * @param {Draft} draft
 */
function labelUnder({ blank, passage, trigger }) {
  return blank ? undefined : passage.labels.find((label) => overlap(label, trigger));
}
