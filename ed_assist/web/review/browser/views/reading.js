// The view for reading a whole document, or an audit's sentences. It shows no suggestion.

import { button, el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { undoButton } from "../status.js";
import { sentenceName, textOf } from "../text.js";
import { LabelPicker } from "./correction.js";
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
  /** @type {Draft | undefined} Its type carries over from one sentence to the next. */
  #draft;
  /** @type {LabelPicker | undefined} */
  #picker;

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
    const { sheets, read = [] } = session.batch;
    const passages = sheets.flatMap((sheet) => sheet.passages);
    this.cards = this.audit ? sheets : passages.map(({ sentence_id }) => ({ sentence_id }));
    this.#readIds = new Set(read);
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
    const picker = new LabelPicker(editor, {
      onWordClick: (passage, token, extend) => this.#clickWord(passage, token, extend),
      ending: this.session.batch.ending,
      isRead: (passage) => this.#readIds.has(passage.sentence_id),
    });
    this.#picker = picker;
    picker.goTo = (sentence_id) => {
      if (!this.audit && sentence_id !== card.sentence_id) this.session.show({ sentence_id });
      return this.#picker ?? picker;
    };
    return {
      keys: () => this.#keys(editor, picker),
      draw: (container) => this.#draw(editor, picker, container),
      fromServer: () => editor.fromServer(),
    };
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
  }

  /** @type {(editor: TriggerEditor, picker: LabelPicker) => Keys} */
  #keys(editor, picker) {
    /** @type {Keys} */
    const keys = {
      ...editor.keys(),
      a: () => this.#add(editor),
      e: ({ shiftKey }) => picker.openNext(shiftKey),
      f: () => this.#question(editor, picker),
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
    const { session } = this;
    const { draft } = editor;
    const { blank, notes, passage, trigger, type } = draft;
    if (blank) return session.refuse("Choose a word first.");
    if (!type) return editor.togglePanel("types");
    const objection = editor.objectionTo("accept");
    if (objection) return session.refuse(objection);
    const verdict = {
      decision: "accept",
      sentence_id: passage.sentence_id,
      shown: trigger,
      accepted: trigger,
      purpose: session.batch.purpose,
      ...notes,
    };
    session.record(verdict, `“${textOf(passage.tokens, trigger)}” added as ${type}`);
    draft.reason = "";
    draft.comment = "";
    editor.closePanel();
  }

  /**
   * Marks the label on the chosen word as an open question, without opening it first.
   * @type {(editor: TriggerEditor, picker: LabelPicker) => void}
   */
  #question({ draft }, picker) {
    const label = !draft.blank && picker.at(draft.passage, draft.focus);
    const correction = label && picker.open(label);
    if (!correction) return this.session.refuse("Choose a labelled word first.");
    [correction.draft.comment, draft.comment] = [draft.comment, ""];
    correction.question();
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
    this.session.draw();
  }

  /** @type {(editor: TriggerEditor, picker: LabelPicker, container: HTMLElement) => void} */
  #draw(editor, picker, container) {
    const prompt = this.#isAllRead
      ? "Every sentence here has been read. Go on with Next, above."
      : "Does this sentence lack a trigger? Click it, or use ← →.";
    const question = editor.draft.blank ? el("span.ask", {}, prompt) : draftQuestion(editor);
    const actions = [
      button(".accept", "A", "Add trigger", () => this.#add(editor)),
      button("", "Enter", "Sentence read", () => this.#finish(editor.card)),
      undoButton(this.session),
    ];
    const controls = [
      el("div.question", {}, question),
      el("div.actions", {}, actions),
      editor.tools({ before: picker.button() }),
    ];
    drawTriggerCard(container, editor, picker.text, controls);
  }
}
