// Choosing a trigger's span, type, reason and comment. Adding and correcting share this.

import { button, el, percent, textInput } from "../dom.js";
import { overlap, sameTrigger, textOf } from "../text.js";
import { sourcePanel } from "./card_evidence.js";
import { colourOf } from "./guide.js";
import { judgedLabels, labelsIn } from "./labels.js";
import { typePicker } from "./type_picker.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Answer, Child, Keys, Passage, Trigger, TriggerCard, TriggerSetup } from "../types.js" */

export const TYPE_KEYS = ["1", "2", "3"];
const REASON_KEYS = ["4", "5", "6", "7", "8", "9", "0"];

/** The trigger that would be accepted now. Its span behaves like a text selection. */
export class Draft {
  /**
   * @param {Passage} passage
   * @param {Trigger} trigger
   */
  constructor(
    passage,
    trigger,
    { adding = false, blank = false, removed = false, reason = "", comment = "" } = {},
  ) {
    this.passage = passage;
    this.anchor = trigger.start;
    this.focus = trigger.end - 1;
    this.type = trigger.type;
    /** Whether it is a new trigger, and not an answer to the card's suggestion. */
    this.adding = adding;
    /** Whether no word has been chosen yet. */
    this.blank = blank;
    /** Whether the label that is being corrected would be removed. */
    this.removed = removed;
    this.reason = reason;
    this.comment = comment;
  }

  /** @returns {Trigger} */
  get trigger() {
    const ends = [this.anchor, this.focus];
    return { start: Math.min(...ends), end: Math.max(...ends) + 1, type: this.type };
  }

  /** The reason and the comment, as they go into a verdict. */
  get notes() {
    return { reason: this.reason, comment: this.comment.trim().toWellFormed() };
  }

  /** @param {number} token */
  select(token, extend = false) {
    this.focus = Math.max(0, Math.min(this.passage.tokens.length - 1, token));
    if (!extend || this.blank) this.anchor = this.focus;
    this.blank = false;
    this.removed = false;
  }

  /** @param {1 | -1} step */
  move(step, extend = false) {
    const { start, end } = this.trigger;
    if (this.blank) this.select(step < 0 ? Infinity : 0);
    else if (extend) this.select(this.focus + step, true);
    else if (end - start > 1) this.select(step < 0 ? start : end - 1);
    else this.select(start + step);
  }
}

/**
 * The passage that a card is about, among its neighbours.
 * @param {TriggerCard} card
 */
export function passageOf(card) {
  const [passage] = card.passages.filter(({ sentence_id }) => sentence_id === card.sentence_id);
  return passage;
}

/** Changes the draft on one card, by keys and by the tools under the card. */
export class TriggerEditor {
  /** @type {"types" | "note" | null} */
  panel = null;

  /**
   * @param {ReviewSession<any, Answer & { setup: TriggerSetup }>} session
   * @param {TriggerCard} card
   * @param {Draft} draft
   */
  constructor(session, card, draft) {
    this.session = session;
    this.card = card;
    this.draft = draft;
  }

  get setup() {
    return this.session.batch.setup;
  }

  /** @param {string} type */
  colour(type) {
    return colourOf(this.setup.guides, type);
  }

  /** The types whose guidelines stand beside the card. */
  get guideTypes() {
    return [this.draft.type];
  }

  /** The card's evidence, unless it is in a blind round or a text that is being read. */
  get #evidence() {
    return this.session.batch.round ? undefined : this.session.view.evidence;
  }

  /** Whether the draft is on the word that the card asks about. */
  get #isOnCardsWord() {
    const { card, draft } = this;
    const isInSentence = draft.passage.sentence_id === card.sentence_id;
    return isInSentence && card.offers.some(({ trigger }) => overlap(trigger, draft.trigger));
  }

  get nearest() {
    if (!this.#isOnCardsWord) return undefined;
    return this.#evidence?.nearest(this.session.view.keyOf(this.card));
  }

  /** The address of the page with all the uses of the card's word. */
  get wordAddress() {
    if (!this.#evidence || !this.#isOnCardsWord) return undefined;
    const { card } = this;
    const address = new URL("words", location.href);
    address.searchParams.set("word", passageOf(card).tokens[card.offers[0].trigger.start]);
    const project = new URLSearchParams(location.search).get("project");
    if (project) address.searchParams.set("project", project);
    return address.href;
  }

  get #showsSource() {
    return this.#evidence?.sourceOf === this.card.sentence_id;
  }

  sourcePanel() {
    return this.#showsSource && sourcePanel(this.#evidence?.source, passageOf(this.card));
  }

  #toggleSource() {
    const evidence = this.#evidence;
    if (!evidence) return;
    evidence.sourceOf = this.#showsSource ? null : this.card.sentence_id;
    if (this.#showsSource && !evidence.source) this.session.requester.hurry();
    this.session.draw();
  }

  get reasons() {
    return Object.values(this.setup.reasons).flat();
  }

  /** @param {Passage} passage */
  labelsIn(passage) {
    return labelsIn(passage, judgedLabels(this.session));
  }

  /** @returns {unknown} */
  fromServer() {
    const judged = judgedLabels(this.session);
    const labels = this.card.passages
      .flatMap((passage) => labelsIn(passage, judged))
      .map(({ trigger, sides }) => [
        trigger && Object.values(trigger),
        sides.map(({ uid }) => uid),
      ]);
    return [labels, this.nearest, this.#evidence?.source];
  }

  /** The labels that the draft may not overlap if it has their type. */
  rivals() {
    const { adding, passage } = this.draft;
    return this.labelsIn(passage)
      .filter((label) => label.is_original || (adding && !label.sides.length))
      .flatMap(({ trigger }) => trigger ?? []);
  }

  /** The word's likeliest types: its open suggestions, then what else the model gave a score. */
  likelyTypes() {
    const { card, draft } = this;
    const { start } = draft.adding ? draft.trigger : card.offers[0].trigger;
    const offered = (draft.adding ? [] : card.offers).map(({ trigger, evidence }) => ({
      type: trigger.type,
      confidence: evidence?.confidence,
    }));
    const scored = this.scoredTypes(start).filter(
      ({ type }) => !offered.some((offer) => offer.type === type),
    );
    return [...offered, ...scored].slice(0, TYPE_KEYS.length);
  }

  /** @param {number} start A token of the draft's sentence. */
  scoredTypes(start) {
    const { card, draft } = this;
    return (draft.passage.sentence_id === card.sentence_id ? card.token_scores : [])
      .filter(([token]) => token === start)
      .map(([, type, confidence]) => ({ type, confidence }))
      .sort((one, other) => other.confidence - one.confidence);
  }

  /**
   * Why the draft cannot be saved with this decision, or null if it can.
   * @param {string} decision
   */
  objectionTo(decision) {
    const { draft, setup } = this;
    const duplicate = this.rivals().find(
      (label) => label.type === draft.type && overlap(label, draft.trigger),
    );
    if (decision === "accept" && duplicate) {
      const text = textOf(draft.passage.tokens, duplicate);
      return `“${text}” is already labelled ${duplicate.type}. Choose another span or type.`;
    }
    const { Missed, Rejected } = setup.reasons;
    const oppositeReasons = { accept: Rejected, reject: Missed, not_event: Missed }[decision];
    if (oppositeReasons?.includes(draft.reason)) {
      return `“${draft.reason}” is a reason for the opposite verdict. Choose another, or press its key again to clear it.`;
    }
    return null;
  }

  keys() {
    /** @type {(step: 1 | -1) => (event: KeyboardEvent) => void} */
    const move = (step) => (event) => {
      this.draft.move(step, event.shiftKey);
      this.session.draw();
    };
    /** @type {Keys} */
    const keys = {
      t: () => this.togglePanel("types"),
      w: () => this.togglePanel("note"),
      m: () => this.#writeComment(),
      i: () => this.#toggleSource(),
      o: () => this.wordAddress && location.assign(this.wordAddress),
      arrowleft: move(-1),
      arrowright: move(1),
    };
    for (const [index, key] of TYPE_KEYS.entries()) {
      keys[key] = () => this.#setType(this.likelyTypes()[index]?.type);
    }
    for (const [index, key] of REASON_KEYS.entries()) {
      keys[key] = () => this.#toggleReason(this.reasons[index]);
    }
    return keys;
  }

  /** @param {"types" | "note"} panel */
  togglePanel(panel) {
    this.panel = this.panel === panel ? null : panel;
    this.session.draw();
    if (this.panel === "types") this.session.focus(".panel input");
  }

  closePanel() {
    this.panel = null;
    this.session.draw();
  }

  /**
   * The rows of tools under the card, with the view's own buttons before and after the shared ones.
   * @param {{ before?: Child, after?: Child, hasTypeButton?: boolean }} extra
   */
  tools({ before, after, hasTypeButton = true } = {}) {
    const { card, draft, panel } = this;
    const types = (card.sides.length ? [] : this.likelyTypes()).map(
      ({ type, confidence }, index) => {
        const label = [type, confidence !== undefined && el("span.faint", {}, percent(confidence))];
        const look = {
          ...this.colour(type),
          "aria-pressed": type === draft.type && !draft.removed,
        };
        return button(".chip.offer", TYPE_KEYS[index], label, () => this.#setType(type), look);
      },
    );
    /** @type {(key: string, label: string, name: "types" | "note") => HTMLElement} */
    const toggle = (key, label, name) =>
      button(".chip", key, label, () => this.togglePanel(name), { "aria-pressed": panel === name });
    const reason = this.reasons.length > 0 && toggle("W", "Reason", "note");
    const comment = button(".chip", "M", "Comment", () => this.#writeComment());
    const source =
      this.#evidence &&
      button(".chip", "I", "Entities", () => this.#toggleSource(), {
        "aria-pressed": this.#showsSource,
      });
    const typeButton = hasTypeButton && toggle("T", types.length ? "Other type" : "Type", "types");
    const arrows = [el("kbd", {}, "←"), el("kbd", {}, "→")];
    const hint = el("span.faint", {}, arrows, " move the span; Shift resizes");
    return [
      el("div.tools", {}, types, typeButton, hint),
      panel === "types" && typePicker(this.setup.guides, (type) => this.#setType(type)),
      el("div.tools", {}, before, reason, comment, after, source),
      (panel === "note" || draft.reason || draft.comment) && this.#notePanel(),
    ];
  }

  /** @param {string | undefined} type */
  #setType(type) {
    if (!type) return;
    const { card, draft } = this;
    // Each suggested type has a span of its own, which is used unless the reviewer has set one.
    const offer = card.offers.find(({ trigger }) => trigger.type === type);
    const untouched = card.offers.some(({ trigger }) => sameTrigger(trigger, draft.trigger));
    if (offer && untouched && !draft.adding) draft.focus = offer.trigger.end - 1;
    draft.type = type;
    draft.removed = false;
    this.closePanel();
  }

  #toggleReason(reason = "") {
    this.draft.reason = this.draft.reason === reason ? "" : reason;
    this.session.draw();
  }

  #writeComment() {
    this.panel = "note";
    this.session.draw();
    this.session.focus(".panel input");
  }

  #notePanel() {
    const { draft, setup } = this;
    const input = textInput({
      "aria-label": "Comment",
      placeholder: "Comment (Enter returns to the keys)",
      maxlength: setup.maxComment,
      value: draft.comment,
      oninput: () => {
        draft.comment = input.value;
      },
      onkeydown: (event) => event.key === "Enter" && this.closePanel(),
    });
    /** @param {string} reason */
    const reasonButton = (reason) => {
      const key = REASON_KEYS[this.reasons.indexOf(reason)];
      const look = { "aria-pressed": draft.reason === reason };
      return button(".chip", key, reason, () => this.#toggleReason(reason), look);
    };
    const groups = Object.entries(setup.reasons).map(([group, reasons]) =>
      el("div.tools", {}, el("span.faint.group", {}, `${group}:`), reasons.map(reasonButton)),
    );
    return el("div.panel", {}, input, this.reasons.length > 0 && groups);
  }
}
