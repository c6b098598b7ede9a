// Cards of triggers and of labels: in a queue, a round or adjudication, or to change a verdict.

import { button, centre, el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { ROUND_DONE, undoButton } from "../status.js";
import { covers, overlap, sameTrigger, textOf } from "../text.js";
import { CardEvidence } from "./card_evidence.js";
import { LabelPicker, openLabelCard } from "./correction.js";
import { chosenBy } from "./labels.js";
import { draftQuestion, drawTriggerCard, sidesPanel } from "./trigger_card.js";
import { Draft, passageOf, TriggerEditor, TYPE_KEYS } from "./trigger_editor.js";
import { evidenceLine, heatMap } from "./trigger_evidence.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Entry, Key, Keys, OpenCard, Passage, Side, Trigger, TriggerCard, TriggerBatch, View } from "../types.js" */

const STILL_ADDING = "You are adding a trigger. Press A to add it, or Esc to go back to the card.";
/** @type {Record<string, string>} */
const DECISIONS = { accept: "accepted", not_event: "not an event", unsure: "unsure" };
/** @type {Record<string, string>} */
const EMPTY_TEXTS = {
  review: "No cards are left here. Widen the filter, retrain to find more, or export.",
  doubts: "No doubtful labels are left here. Widen the filter, or scan again on the Train page.",
  round: ROUND_DONE,
  adjudicate: "Nothing here is unsettled. A round's conflicts come here when it is closed.",
};

/** @implements {View<TriggerCard>} */
export class TriggerView {
  /** @type {Map<string, TriggerCard>} */
  cache = new Map();
  evidence = new CardEvidence();
  showsHeatMap = false;
  reversalOf = undoOf;

  /** @param {ReviewSession<TriggerCard, TriggerBatch>} session */
  constructor(session) {
    this.session = session;
    this.emptyText = EMPTY_TEXTS[session.batch.mode];
  }

  get cards() {
    return [...this.cache.values()];
  }

  takeBatch() {
    const { order, chances, cards } = this.session.batch;
    this.evidence.receive(this.session.batch);
    const earlier = this.cache;
    this.cache = new Map();
    for (const [index, revision] of order.entries()) {
      const card = cards[revision] ?? earlier.get(revision);
      if (card) this.cache.set(revision, withChance(card, chances[index]));
    }
    return this.cache.size === order.length;
  }

  asks() {
    return this.evidence.asks();
  }

  /** @type {(card: TriggerCard) => Key} */
  keyOf(card) {
    return card.key ?? [card.sentence_id, card.offers[0].trigger.start];
  }

  /** @type {(card: TriggerCard, unsent: Entry[]) => boolean} */
  isDecided(card, unsent) {
    const { trigger } = card.offers[0];
    return unsent.some(({ sentence_id, shown, accepted, onCard, on_label }) => {
      if (sentence_id !== card.sentence_id) return false;
      if (card.proposal) return Boolean(on_label) && sameTrigger(trigger, shown);
      if (onCard && !on_label && shown?.start === trigger.start) return true;
      if (!accepted || !overlap(accepted, trigger)) return false;
      return accepted.type === trigger.type || accepted.start <= trigger.start;
    });
  }

  /** @type {(card: TriggerCard, verdict?: Partial<Side>) => OpenCard} */
  open(card, verdict) {
    if (card.proposal) return openLabelCard(this.session, card, verdict);
    return new OpenTriggerCard(this, card, verdict);
  }
}

/**
 * A copy of the card with a new chance, so that the card on screen keeps the one it was shown with.
 * @type {(card: TriggerCard, chance: number | null) => TriggerCard}
 */
function withChance(card, chance) {
  const [{ trigger, evidence }, ...others] = card.offers;
  const first = { trigger, evidence: evidence && { ...evidence, accept_probability: chance } };
  return { ...card, offers: [first, ...others] };
}

/** @type {(decision: string, shown: Trigger) => string} */
const describe = (decision, shown) => DECISIONS[decision] ?? `not ${shown.type}`;

/** @implements {OpenCard} */
class OpenTriggerCard {
  /** @type {Set<string>} The keys of the cards that are coming up. */
  #queued = new Set();

  /**
   * @param {TriggerView} view
   * @param {TriggerCard} card
   * @param {Partial<Side>} verdict
   */
  constructor(view, card, verdict = {}) {
    this.view = view;
    this.session = view.session;
    this.card = card;
    this.passage = passageOf(card);
    this.suggested = card.offers[0].trigger;
    /** The answer to the card. It waits here while the editor adds another trigger. */
    this.answer = new Draft(this.passage, chosenBy(verdict) ?? this.suggested, verdict);
    this.editor = new TriggerEditor(this.session, card, this.answer);
    this.picker = new LabelPicker(this.editor, {
      onWordClick: (passage, token, extend) => this.#clickWord(passage, token, extend),
      hasCard: (passage, token) => this.#queued.has(String([passage.sentence_id, token])),
    });
    /** What was accepted, on the card of a past verdict. */
    this.earlier = chosenBy(this.session.batch.earlier ?? {});
    this.mayAdd = ["review", "round"].includes(this.session.batch.mode);
    this.adjudicating = this.session.batch.mode === "adjudicate";
    /** The different triggers that the sides of a conflict accepted. */
    this.contenders = card.sides
      .flatMap((side) => chosenBy(side) ?? [])
      .filter(
        (trigger, index, all) => all.findIndex((other) => sameTrigger(trigger, other)) === index,
      );
  }

  fromServer() {
    return this.editor.fromServer();
  }

  keys() {
    /** @type {Keys} */
    const keys = {
      ...this.editor.keys(),
      a: () => this.#decide("accept"),
      x: () => this.#decide(this.#no),
      s: () => this.#skip(),
      e: ({ shiftKey }) => this.picker.openNext(shiftKey),
      escape: () => this.#escape(),
    };
    if (!this.adjudicating) {
      keys.u = () => this.#decide("unsure");
      keys.n = () => this.#startAdding();
      keys.h = () => this.#toggleHeatMap();
    }
    if (this.card.sides.length) {
      for (const [index, key] of TYPE_KEYS.entries())
        keys[key] = () => this.#takeSide(this.contenders[index]);
    }
    return keys;
  }

  /** The decision that X makes. On a word with another label, it rejects only the type shown. */
  get #no() {
    const { earlier, editor, passage, suggested } = this;
    const hasOtherLabel = editor
      .labelsIn(passage)
      .flatMap(
        ({ is_original, trigger, sides }) => ((is_original || !sides.length) && trigger) || [],
      )
      .some(
        (label) =>
          overlap(label, suggested) &&
          label.type !== suggested.type &&
          !sameTrigger(label, earlier),
      );
    return hasOtherLabel ? "reject" : "not_event";
  }

  /** @param {string} decision */
  #decide(decision) {
    const { card, session } = this;
    const { adding, notes, passage, trigger } = this.editor.draft;
    const objection = this.#objectionTo(decision);
    if (objection) return session.refuse(objection);
    const accepted = decision === "accept" ? trigger : null;
    const offer = adding ? { trigger, evidence: null } : card.offers[0];
    const text = textOf(passage.tokens, accepted ?? offer.trigger);
    const said = adding ? "added" : describe(decision, offer.trigger);
    const outcome = accepted ? `${said} as ${accepted.type}` : said;
    const verdict = {
      decision,
      accepted,
      sentence_id: passage.sentence_id,
      shown: offer.trigger,
      evidence: offer.evidence,
      purpose: session.batch.purpose,
      round_id: session.batch.round,
      onCard: !adding,
      ...notes,
    };
    session.record(verdict, `“${text}” ${outcome}`);
    const coversCard =
      passage.sentence_id === card.sentence_id && covers(trigger, this.suggested.start);
    if (adding && !coversCard) this.#stopAdding();
    else session.moveOn();
  }

  /**
   * Why this decision would not mean what the screen says, or null.
   * @param {string} decision
   */
  #objectionTo(decision) {
    const { draft } = this.editor;
    if (decision !== "accept" && draft.adding) return STILL_ADDING;
    // A past verdict's card opens on the span that was accepted, and a rejection takes that back.
    const subjects = [this.suggested, this.earlier ?? this.suggested];
    if (decision !== "accept" && !subjects.some((span) => overlap(span, draft.trigger))) {
      const text = textOf(this.passage.tokens, subjects[1]);
      return `The card is about “${text}”. Press Esc to go back to that word first.`;
    }
    return this.editor.objectionTo(decision);
  }

  get #suggestedText() {
    return textOf(this.passage.tokens, this.suggested);
  }

  #skip() {
    if (this.editor.draft.adding) this.session.refuse(STILL_ADDING);
    else this.session.skip(`“${this.#suggestedText}”`);
  }

  /** Closes a panel, or else stops adding, or else puts the card back as it came. */
  #escape() {
    this.session.error = null;
    if (this.editor.panel) this.editor.closePanel();
    else if (this.editor.draft.adding) this.#stopAdding();
    else this.session.show(this.card);
  }

  /** @type {(passage: Passage, token: number, extend: boolean) => void} */
  #clickWord(passage, token, extend) {
    const { draft } = this.editor;
    const movesSpan = extend || draft.adding || !this.mayAdd || covers(draft.trigger, token);
    if (passage.sentence_id === draft.passage.sentence_id && movesSpan) {
      draft.select(token, extend);
      this.session.draw();
    } else this.#startAdding(passage, token);
  }

  #startAdding(passage = this.passage, token = this.suggested.start) {
    if (!this.mayAdd) return;
    const { editor } = this;
    const { type } = editor.draft;
    editor.draft = new Draft(passage, { start: token, end: token + 1, type }, { adding: true });
    editor.draft.type = editor.likelyTypes()[0]?.type ?? type;
    this.session.draw();
  }

  #stopAdding() {
    this.editor.draft = this.answer;
    this.editor.closePanel();
  }

  /** @param {Trigger | undefined} trigger What one side of a conflict accepted. */
  #takeSide(trigger) {
    if (!trigger) return;
    this.answer = new Draft(this.passage, trigger, this.answer);
    this.editor.draft = this.answer;
    this.session.draw();
  }

  #toggleHeatMap() {
    this.view.showsHeatMap = !this.view.showsHeatMap;
    this.session.draw();
  }

  /** @param {HTMLElement} container */
  draw(container) {
    const { card, editor, view } = this;
    const hasScores = card.token_scores.length > 0;
    const mayStartAdding = this.mayAdd && !editor.draft.adding;
    const pressed = { "aria-pressed": view.showsHeatMap };
    const tools = editor.tools({
      before: [
        mayStartAdding && button(".chip", "N", "New trigger", () => this.#startAdding()),
        this.picker.button(),
      ],
      after: hasScores && button(".chip", "H", "Heat map", () => this.#toggleHeatMap(), pressed),
      hasTypeButton: editor.draft.adding,
    });
    const question = draftQuestion(editor, this.#no === "reject");
    const controls = [
      hasScores && view.showsHeatMap && heatMap(editor, this.passage),
      card.sides.length > 0 && this.#sides(),
      el("div.question", {}, question, !editor.draft.adding && this.#suggestion()),
      el("div.actions", {}, this.#actions()),
      tools,
    ];
    this.#queued = new Set(view.cards.map((other) => String(view.keyOf(other))));
    drawTriggerCard(container, editor, this.picker.text, controls);
    centre(container.querySelector(".scroll"), ".asked");
  }

  /** The suggestion's evidence or, once the reviewer has changed it, a reminder of what it was. */
  #suggestion() {
    const { evidence } = this.card.offers[0];
    if (!sameTrigger(this.suggested, this.answer.trigger)) {
      return el("span.faint", {}, `suggested: ${this.#suggestedText}, ${this.suggested.type}`);
    }
    return evidence && evidenceLine(evidence, this.editor);
  }

  #actions() {
    const accept = () => this.#decide("accept");
    if (this.editor.draft.adding) {
      return [
        button(".accept", "A", "Add trigger", accept),
        button("", "Esc", "Cancel", () => this.#escape()),
      ];
    }
    const { editor } = this;
    const choosing = { "aria-pressed": editor.panel === "types" };
    const noLabel = this.#no === "reject" ? `Not also ${this.suggested.type}` : "Not an event";
    return [
      button(".accept", "A", "Accept", accept),
      button(".retype", "T", "Another type", () => editor.togglePanel("types"), choosing),
      button(".reject", "X", noLabel, () => this.#decide(this.#no)),
      !this.adjudicating && button("", "U", "Unsure", () => this.#decide("unsure")),
      !this.session.isSingleCard && [
        button("", "S", "Skip", () => this.#skip()),
        undoButton(this.session),
      ],
    ];
  }

  /** The verdicts that an adjudicator chooses between. */
  #sides() {
    /** @param {Trigger} trigger */
    const choice = (trigger) => {
      const key = TYPE_KEYS[this.contenders.findIndex((other) => sameTrigger(trigger, other))];
      const label = `“${textOf(this.passage.tokens, trigger)}” is ${trigger.type}`;
      const look = {
        ...this.editor.colour(trigger.type),
        "aria-pressed": sameTrigger(trigger, this.answer.trigger),
      };
      return button(".chip.offer", key, label, () => this.#takeSide(trigger), look);
    };
    return sidesPanel(this.card.sides, (side) => {
      const trigger = chosenBy(side);
      return trigger
        ? choice(trigger)
        : describe(side.decision, /** @type {Trigger} */ (side.shown));
    });
  }
}
