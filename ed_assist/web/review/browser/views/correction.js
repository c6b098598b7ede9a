// Correcting a label: on a card of its own, or wherever it stands in another card's text.

import { button, el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { undoButton } from "../status.js";
import { covers, overlap, sameTrigger, textOf } from "../text.js";
import { chosenBy, idOf, judgedLabels, labelsIn, spanOf } from "./labels.js";
import { drawnPassages, drawTriggerCard, sidesPanel } from "./trigger_card.js";
import { Draft, passageOf, TriggerEditor, TYPE_KEYS } from "./trigger_editor.js";
import { evidenceLine } from "./trigger_evidence.js";

/** @import { Child, Keys, Label, NewEntry, OpenCard, Passage, Side, Trigger, TriggerCard } from "../types.js" */
/** @import { TextOptions } from "./trigger_card.js" */

/** A click further than this from a label of the text leaves it, and does not move it. */
const NEAR_TOKENS = 2;
/** The dependents of this many of the next cards are fetched ahead. */
const CARDS_AHEAD = 5;

/** Lets the reviewer choose any label in a card's text, and opens it in front of the card. */
export class LabelPicker {
  /** @type {(sentenceId: number) => LabelPicker} Lets a view follow a click to its sentence. */
  goTo = () => this;

  /**
   * @param {TriggerEditor} editor The card's own.
   * @param {TextOptions} text How the card draws its text.
   * @param {(label: Label) => boolean} isOffered
   */
  constructor(editor, text, isOffered = () => true) {
    this.editor = editor;
    this.cardsText = text;
    const { mode } = editor.session.batch;
    /** @param {Label} label An audit or a round counts added triggers, so they stay as they are. */
    this.offers = (label) =>
      isOffered(label) &&
      (["review", "doubts", "read"].includes(mode) ||
        (["audit", "round"].includes(mode) && label.is_original));
  }

  /** @returns {TextOptions} */
  get text() {
    return {
      ...this.cardsText,
      onTagClick: (label) => this.click(label),
      onWordClick: (passage, token, extend) => {
        const { draft } = this.editor;
        const { start, end } = draft.trigger;
        const narrows =
          draft.passage === passage && end - start > 1 && covers(draft.trigger, token);
        const label = !extend && !narrows && this.at(passage, token);
        if (label) this.click(label);
        else this.cardsText.onWordClick(passage, token, extend);
      },
    };
  }

  /** @type {(passage: Passage, token: number) => Label | undefined} */
  at(passage, token) {
    const labels = this.editor.labelsIn(passage).filter(this.offers);
    return labels.find(({ trigger }) => trigger && covers(trigger, token));
  }

  button() {
    const label = "Correct a label";
    return this.#labels().length > 0 && button(".chip", "E", label, () => this.openNext(false));
  }

  /** @param {Label} label */
  click(label) {
    this.goTo(label.sentence_id).open(label);
  }

  /** @param {Label} label */
  open(label) {
    const { card, session } = this.editor;
    session.error = null;
    const correction = this.offers(label) ? new Correction(session, card, label, this) : null;
    session.putInFront(correction);
    return correction;
  }

  /**
   * Opens the label after `current`, or else the highlighted one, or else the sentence's first.
   * @type {(backwards: boolean, current?: Label) => void}
   */
  openNext(backwards, current) {
    const { draft, session } = this.editor;
    const { sentence_id } = draft.passage;
    const labels = this.#labels();
    if (!labels.length) return session.refuse("There is no other label to correct here.");
    const step = backwards ? -1 : 1;
    let index = labels.findIndex(
      (label) =>
        !draft.blank && label.sentence_id === sentence_id && overlap(spanOf(label), draft.trigger),
    );
    if (current) index = labels.findIndex((label) => idOf(label) === idOf(current)) + step;
    else if (index < 0) {
      index = labels.filter((label) => label.sentence_id < sentence_id).length - Number(backwards);
    }
    this.open(labels[(index + labels.length) % labels.length]);
  }

  #labels() {
    const judged = judgedLabels(this.editor.session);
    const labels = drawnPassages(this.editor.card).flatMap((passage) => labelsIn(passage, judged));
    return labels.filter(this.offers);
  }
}

/**
 * A label's own card, filled in with an earlier verdict, a side of the conflict, or the proposal.
 * @type {(session: TriggerEditor["session"], card: TriggerCard, verdict?: Partial<Side>) => OpenCard}
 */
export function openLabelCard(session, card, verdict = {}) {
  const { sentence_id, offers, proposal, sides } = card;
  const shown = offers[0].trigger;
  const label = { sentence_id, is_original: true, shown, trigger: shown, sides };
  const acceptance = [verdict, ...sides].find(({ decision }) => decision === "accept");
  const proposed = sides.length || !proposal ? shown : proposal.after;
  const trigger = acceptance ? chosenBy(acceptance) : proposed;
  const correction = new Correction(session, card, { ...label, trigger });
  correction.draft.comment = verdict.comment ?? "";
  return correction;
}

/** @implements {OpenCard} */
class Correction extends TriggerEditor {
  /** Whether the reviewer has tried to remove the label before its dependents arrived. */
  #warned = false;

  /**
   * @param {TriggerEditor["session"]} session
   * @param {TriggerCard} card
   * @param {Label} label
   * @param {LabelPicker} [picker] Where it was chosen, unless the card is the label's own.
   */
  constructor(session, card, label, picker) {
    const passage = passageOf({ ...card, sentence_id: label.sentence_id });
    super(session, card, new Draft(passage, spanOf(label), { removed: !label.trigger }));
    this.label = label;
    /** What keeping the label means: the original, or else the trigger as it was added. */
    this.before = label.is_original ? label.shown : spanOf(label);
    this.onCard = !picker;
    this.adjudicating = session.batch.mode === "adjudicate";
    /** @type {LabelPicker} */
    this.picker =
      picker ??
      new LabelPicker(
        this,
        { onWordClick: (...click) => this.#moveTo(...click) },
        (other) => idOf(other) !== idOf(label),
      );
    this.#fetchDependents();
  }

  get #after() {
    return this.draft.removed ? null : this.draft.trigger;
  }

  get #isChanged() {
    return !sameTrigger(this.before, this.#after);
  }

  get #text() {
    return textOf(this.draft.passage.tokens, this.before);
  }

  /** The verdicts that leave the label unsettled. A label of the text may get more at any time. */
  get #sides() {
    if (this.onCard) return this.card.sides;
    return judgedLabels(this.session).get(idOf(this.label))?.sides ?? [];
  }

  /** Whether the card behind can add a trigger to the label's word. */
  get #mayAddBeside() {
    const { card, label, session } = this;
    const isAuditsContext =
      session.batch.mode === "audit" && label.sentence_id !== card.sentence_id;
    return !card.proposal && !isAuditsContext;
  }

  get #ownQuestion() {
    const { reviewer } = this.session.batch;
    const sides = this.onCard ? [] : this.#sides;
    return sides.find((side) => side.reviewer === reviewer && side.decision === "unsure");
  }

  /** The different corrections that the sides chose, each with a key. */
  get #contenders() {
    const chosen = this.#sides.filter(({ decision }) => decision === "accept").map(chosenBy);
    return [...new Map(chosen.map((trigger) => [JSON.stringify(trigger), trigger])).values()];
  }

  get guideTypes() {
    return [...new Set([this.before.type, this.#after?.type ?? this.before.type])];
  }

  /** The reasons on offer are about missed triggers. */
  get reasons() {
    return [];
  }

  likelyTypes() {
    const { before, card, label } = this;
    if (this.#contenders.length) return [];
    const scored = this.scoredTypes(before.start).map(({ type }) => type);
    const types = new Set([spanOf(label).type, before.type, ...scored]);
    if (this.onCard && card.proposal?.after) types.add(card.proposal.after.type);
    return [...types].slice(0, TYPE_KEYS.length).map((type) => ({ type, confidence: undefined }));
  }

  fromServer() {
    return [super.fromServer(), this.#dependents];
  }

  keys() {
    /** @type {Keys} */
    const keys = {
      ...super.keys(),
      a: () => this.#apply(),
      x: () => this.#keep(),
      e: ({ shiftKey }) => this.picker.openNext(shiftKey, this.onCard ? undefined : this.label),
      escape: () => this.#escape(),
    };
    for (const key of ["d", "delete", "backspace"]) keys[key] = () => this.#toggleRemoval();
    if (this.onCard) keys.s = () => this.#skip();
    else if (this.#mayAddBeside) keys.n = () => this.#leaveFor();
    if (!this.adjudicating) for (const key of ["u", "f"]) keys[key] = () => this.question();
    for (const [index, trigger] of this.#contenders.slice(0, TYPE_KEYS.length).entries())
      keys[TYPE_KEYS[index]] = () => this.#choose(trigger);
    return keys;
  }

  /** Marks the label as an open question, or takes the reviewer's own question back. */
  question() {
    const { label, session } = this;
    const own = this.#ownQuestion;
    const fields = this.#entry("unsure", null);
    if (!own || this.draft.notes.comment) return this.#save(fields, "marked as an open question");
    const sides = this.#sides.filter((side) => side !== own);
    const restores = sides.length || !label.is_original ? { ...label, sides } : undefined;
    const takenBack = { ...fields, comment: own.comment };
    session.queue.forget(own.uid);
    const undo = undoOf({ ...fields, uid: own.uid, replaces: restores });
    this.#save({ ...undo, takenBack }, "is no longer your question");
  }

  #apply() {
    const { session } = this;
    const after = this.#after;
    if (!this.#isChanged)
      return session.refuse("Choose another type or other words first, or press D to remove it.");
    if (after) {
      const objection = this.objectionTo("accept");
      if (objection) return session.refuse(objection);
      return this.#save(this.#entry("accept", after), this.#describe(after));
    }
    if (!this.#dependents && !this.#warned) {
      this.#warned = true;
      return session.refuse("Wait to see what hangs on the label, or press A again to remove it.");
    }
    this.#save(this.#entry(this.label.is_original ? "accept" : "not_event", null), "removed");
  }

  #keep() {
    const { before, label } = this;
    const fields = label.is_original ? this.#entry("reject", null) : this.#entry("accept", before);
    this.#save(fields, `kept as ${before.type}`);
  }

  /** The label must stay clear of those others that it was clear of. */
  rivals() {
    const { before, draft, label } = this;
    return this.labelsIn(draft.passage)
      .filter((other) => idOf(other) !== idOf(label) && (other.is_original || !label.is_original))
      .flatMap(({ trigger }) => trigger ?? [])
      .filter((other) => other.type !== before.type || !overlap(other, before));
  }

  /** @type {(decision: string, accepted: Trigger | null) => NewEntry} */
  #entry(decision, accepted) {
    const { card, label, onCard } = this;
    const { purpose, round } = this.session.batch;
    const on_label = onCard
      ? { proposed: card.proposal?.after ?? null, evidence: card.offers[0].evidence }
      : { proposed: accepted, evidence: null };
    return {
      decision,
      accepted,
      sentence_id: label.sentence_id,
      shown: label.shown,
      on_label: label.is_original ? on_label : undefined,
      purpose,
      round_id: round,
      onCard,
      ...this.draft.notes,
    };
  }

  /** @type {(fields: NewEntry, outcome: string) => void} */
  #save(fields, outcome) {
    const { session } = this;
    const { queue, view } = session;
    const entry = session.record(fields, `“${this.#text}” ${outcome}`);
    // A label that is retyped or moved can answer the card behind it.
    const answersCard =
      view.isDecided(queue.current, [entry]) && !view.isDecided(queue.current, []);
    if (this.onCard || answersCard) session.moveOn();
    else session.putInFront(null);
  }

  /** @param {Trigger | null} after */
  #describe(after) {
    if (!after) return "removed";
    const { before, draft } = this;
    if (sameTrigger(before, after)) return `is ${after.type}`;
    const isMoved = !sameTrigger(before, { ...after, type: before.type });
    const words = isMoved ? `“${textOf(draft.passage.tokens, after)}”, ` : "";
    return `changed to ${words}${after.type}`;
  }

  #skip() {
    this.session.skip(`“${this.#text}”`);
  }

  #escape() {
    if (this.panel) this.closePanel();
    else if (this.onCard) this.session.show(this.card);
    else this.#leave();
  }

  #toggleRemoval() {
    this.#choose(this.draft.removed ? this.before : null);
  }

  /** @param {Trigger | null} trigger */
  #choose(trigger) {
    const { passage, comment } = this.draft;
    this.draft = new Draft(passage, trigger ?? this.before, { comment, removed: !trigger });
    this.#fetchDependents();
    this.session.draw();
  }

  /** What goes with the label if it is removed. Undefined until the server has said. */
  get #dependents() {
    const { label, session } = this;
    if (!label.is_original || session.batch.round || !this.draft.removed) return [];
    return session.dependents.of(label.sentence_id, label.shown);
  }

  #fetchDependents() {
    const { label, session } = this;
    if (!label.is_original || session.batch.round) return;
    /** @type {TriggerCard[]} */
    const ahead = this.onCard ? session.view.cards.slice(0, CARDS_AHEAD) : [];
    session.dependents.want([
      [label.sentence_id, label.shown],
      ...ahead.flatMap(({ sentence_id, proposal }) =>
        proposal && !proposal.after
          ? [/** @type {[number, Trigger]} */ ([sentence_id, proposal.before])]
          : [],
      ),
    ]);
    if (!this.#dependents) session.requester.hurry();
    else if (!this.onCard && session.dependents.missing.length) session.requester.request();
  }

  /** @type {TextOptions["onWordClick"]} */
  #moveTo(passage, token, extend) {
    if (passage !== this.draft.passage) return;
    this.draft.select(token, extend);
    this.session.draw();
  }

  /** @type {TextOptions["onWordClick"]} */
  #clickWord(passage, token, extend) {
    const { before, draft, picker } = this;
    const near = { start: token - NEAR_TOKENS, end: token + NEAR_TOKENS + 1 };
    const other = picker.at(passage, token);
    const isOther = other && idOf(other) !== idOf(this.label) && !covers(before, token);
    const isNear = overlap(near, before) || overlap(near, draft.trigger);
    if (passage === draft.passage && (extend || (!isOther && (isNear || this.onCard))))
      this.#moveTo(passage, token, extend);
    else if (other) picker.click(other);
    else if (!this.onCard) this.#leaveFor(passage, token);
  }

  #leave() {
    this.session.error = null;
    this.session.putInFront(null);
  }

  /** Goes back to the card, and chooses a word there as a click on an unlabelled one would. */
  #leaveFor(passage = this.draft.passage, token = this.before.start) {
    this.#leave();
    this.picker.cardsText.onWordClick(passage, token, false);
  }

  /** @param {HTMLElement} container */
  draw(container) {
    const { draft, picker } = this;
    const removal = { "aria-pressed": draft.removed };
    const tools = this.tools({
      before: button(".chip", "D", "Remove", () => this.#toggleRemoval(), removal),
      after: this.onCard
        ? picker.button()
        : [
            button(".chip", "E", "Next label", () => picker.openNext(false, this.label)),
            this.#mayAddBeside && button(".chip", "N", "Add a second type", () => this.#leaveFor()),
          ],
    });
    const controls = [
      this.#sides.length > 0 && this.#sidesPanel(),
      el("div.question", {}, this.#question(), this.onCard && this.#proposal()),
      draft.removed && this.#dependentsLine(),
      el("div.actions", {}, this.#actions()),
      tools,
    ];
    /** @type {TextOptions} */
    const text = {
      ...picker.text,
      onWordClick: (...click) => this.#clickWord(...click),
      isAside: !this.onCard,
    };
    drawTriggerCard(container, this, text, controls);
  }

  #question() {
    const { before, draft } = this;
    const after = this.#after;
    /** @param {Trigger} trigger */
    const words = (trigger) =>
      el("b.trigger-text", { dir: "auto" }, textOf(draft.passage.tokens, trigger));
    /** @param {Trigger} trigger */
    const type = (trigger) => el("b.type", this.colour(trigger.type), trigger.type);
    /** @param {Child[]} parts */
    const ask = (...parts) => el("span.ask", {}, parts);
    if (!after) return ask("Remove the label ", type(before), " from ", words(before), " ?");
    const open = this.onCard ? ". Keep it, or change it?" : ". What should change?";
    if (!this.#isChanged) return ask(words(before), " is labelled ", type(before), open);
    if (after.type === before.type)
      return ask("Move ", type(before), " from ", words(before), " to ", words(after), " ?");
    if (sameTrigger(before, { ...after, type: before.type }))
      return ask("Change ", words(before), " from ", type(before), " to ", type(after), " ?");
    const [from, to] = [before, after].map((trigger) => [words(trigger), " ", type(trigger)]);
    return ask("Change ", from, " to ", to, " ?");
  }

  /** The proposal's evidence or, once the reviewer has changed it, a reminder of what it was. */
  #proposal() {
    const { evidence } = this.card.offers[0];
    const proposed = this.card.proposal?.after ?? null;
    if (!evidence) return null;
    if (proposed ? sameTrigger(proposed, this.#after) : this.draft.removed)
      return evidenceLine(evidence, this);
    return el("span.faint", {}, `suggested: ${this.#describe(proposed)}`);
  }

  #dependentsLine() {
    const lines = this.#dependents;
    if (!lines) return el("div.dependents.faint", {}, "Looking up what hangs on the label…");
    if (this.session.batch.round) return null;
    if (!lines.length) return el("div.dependents.faint", {}, "Nothing else hangs on the label.");
    return el("div.dependents.warning", { dir: "auto" }, `With it would go: ${lines.join("; ")}.`);
  }

  #actions() {
    const { onCard, session } = this;
    const change = this.draft.removed ? "Remove the label" : "Change the label";
    const disabled = this.#isChanged ? null : "";
    let unsure = onCard ? "Unsure" : "Mark as an open question";
    if (this.#ownQuestion && !this.draft.notes.comment) unsure = "Take back my question";
    return [
      button(".accept", "A", change, () => this.#apply(), { disabled }),
      button(".keep", "X", "Keep the label", () => this.#keep()),
      !this.adjudicating && button("", "U", unsure, () => this.question()),
      onCard
        ? !session.isSingleCard && [
            button("", "S", "Skip", () => this.#skip()),
            undoButton(session),
          ]
        : button("", "Esc", "Cancel", () => this.#leave()),
    ];
  }

  #sidesPanel() {
    const contenders = this.#contenders.map((trigger) => JSON.stringify(trigger));
    return sidesPanel(this.#sides, (side) => {
      if (side.decision === "unsure") return "open question";
      if (side.decision !== "accept") return this.label.is_original ? "kept" : "removed";
      const trigger = chosenBy(side);
      const key = TYPE_KEYS[contenders.indexOf(JSON.stringify(trigger))];
      const look = {
        ...this.colour((trigger ?? this.before).type),
        "aria-pressed": trigger ? sameTrigger(trigger, this.#after) : this.draft.removed,
      };
      return button(".chip.offer", key, this.#describe(trigger), () => this.#choose(trigger), look);
    });
  }
}
