// One person's review, whatever the kind of item: the outbox, the server, the keys and undo.

import { Dependents } from "./dependents.js";
import { el } from "./dom.js";
import { listenForKeys } from "./keyboard.js";
import { Outbox } from "./outbox.js";
import { CardQueue } from "./queue.js";
import { Requester, VerdictSender } from "./server.js";
import { advice, emptyCard, exportWarning, saveIndicator, statusLine } from "./status.js";
import { judgedLabels, subjectOf } from "./views/labels.js";

/** @import { Answer, NewEntry, OpenCard, View } from "./types.js" */

/**
 * @template Card
 * @template {Answer} Batch
 */
export class ReviewSession {
  /** @type {string | null} Why the last action was refused. */
  error = null;
  /** @type {string | undefined} Why the server cannot use its database. */
  trouble;
  /** @type {OpenCard | null} */
  #openCard = null;
  /** @type {OpenCard | null} What has the screen and the keys while the card waits behind it. */
  #inFront = null;
  dependents = new Dependents();
  /** @type {Answer["filter"] | undefined} */
  #filter;
  /** @type {string | undefined} Undefined until the first batch. */
  #setupRevision;
  #singleCardDecided = false;
  /** @type {Map<string, Card>} The card that each undo brought back, by the undo's uid. */
  #reopened = new Map();
  #parts = {
    status: el("div.status"),
    error: el("div.error", { role: "alert" }),
    warning: el("div.warning", { role: "status" }),
    card: el("div"),
    advice: el("p.advice.faint"),
  };
  #root = el("div.review-session", {}, Object.values(this.#parts));
  #stopListening = listenForKeys(this.#root, (name) => this.#actionFor(name));

  /**
   * @param {ParentNode} parent
   * @param {Batch} answer
   * @param {new (session: ReviewSession<Card, Batch>) => View<Card>} ViewClass
   */
  constructor(parent, answer, ViewClass) {
    /** The last answer that came with cards. */
    this.batch = answer;
    /** Whether one past verdict is being changed, with no queue and no undo. */
    this.isSingleCard = answer.mode === "change";
    this.outbox = new Outbox(answer.scope);
    /** @type {Requester} */
    this.requester = new Requester(
      () => this.#request(),
      () => this.#drawStatus(),
    );
    /** @type {VerdictSender} */
    this.sender = new VerdictSender(this.outbox, (allSaved) => {
      if (!allSaved) this.requester.hurry();
      this.#drawStatus();
    });
    /** @type {View<Card>} */
    this.view = new ViewClass(this);
    this.queue = new CardQueue(this.view, `${answer.mode}${answer.round ?? ""}:${answer.scope}`);
    parent.append(this.#root);
  }

  close() {
    this.#stopListening();
    this.requester.close();
    this.#root.remove();
  }

  /** @param {Batch} answer */
  receive(answer) {
    if (answer.idle) {
      if (!this.#setupRevision) this.requester.hurry();
      return;
    }
    const shownBefore = JSON.stringify(this.#onScreen?.fromServer?.());
    this.dependents.receive(answer);
    this.#reportRefusals(answer.refused);
    this.outbox.acknowledge(answer);
    this.sender.ticket = answer.ticket;
    this.trouble = answer.trouble;
    const complete = answer.dealt && this.#takeBatch(answer);
    // After a failed write the request counts as unanswered, so that a timer paces the retries.
    if (!answer.trouble) {
      this.requester.answered(answer.answered, answer.rest, answer.order?.length);
    }
    if (!this.requester.waiting) {
      if (answer.trouble) this.requester.request();
      else if (!complete) this.requester.hurry();
      else if (this.outbox.entries().length) this.requester.request();
      else if (!this.#openCard && this.batch.scan === "early") this.requester.poll();
    }
    // Drawing the card again would take the cursor out of a text field.
    const isOutdated = JSON.stringify(this.#onScreen?.fromServer?.()) !== shownBefore;
    if (!this.#openCard || (isOutdated && !this.#root.matches(":focus-within"))) this.draw();
    else this.#drawStatus();
  }

  /**
   * Saves a verdict or a reading mark, as a step that can be undone.
   * @param {NewEntry} fields
   * @param {string} summary What the status line says of it.
   */
  record(fields, summary) {
    const card = this.queue.current;
    const replaces = judgedLabels(this).get(subjectOf(fields) ?? "");
    const entry = this.#send({ ...fields, replaces });
    this.error = null;
    this.requester.request();
    if (this.isSingleCard) this.#singleCardDecided = true;
    else if (card) {
      // The steps are kept in the browser's small storage, and an undo needs no line's evidence.
      const lines = entry.lines?.map((line) => ({ ...line, evidence: null }));
      this.queue.remember({ card, entry: { ...entry, lines }, summary });
    }
    return entry;
  }

  /** @param {string} reason Why the reviewer's action was not carried out. */
  refuse(reason) {
    this.error = reason;
    this.#drawStatus();
  }

  /** Shows the next open card. */
  moveOn() {
    this.#showNext();
    if (!this.#openCard) this.requester.hurry();
  }

  /** @param {string} subject What the card on screen asks about. */
  skip(subject) {
    const card = this.queue.current;
    if (!card || this.isSingleCard) return;
    this.queue.remember({ card, summary: `${subject} skipped` });
    this.requester.request();
    this.moveOn();
  }

  unskip() {
    this.queue.unskip();
    this.queue.restart();
    this.view.cache?.clear(); // or an answer on its way would show some other card first
    this.requester.hurry();
    this.show(null);
  }

  undo() {
    const step = !this.isSingleCard && this.queue.stepBack();
    if (!step) return;
    const reversal = step.entry && this.#send(this.view.reversalOf(step.entry));
    const verdict = step.entry?.onCard ? step.entry : undefined;
    if (reversal && verdict) this.#reopened.set(reversal.uid, step.card);
    this.requester.hurry();
    // An undo is most often a slip of the last key, so what was typed comes back with the card.
    this.show(this.queue.current, verdict);
  }

  /**
   * Puts a card on screen afresh.
   * @param {Card | null} card
   */
  show(card, verdict = this.batch.earlier) {
    this.queue.current = card;
    this.#openCard = card && this.view.open(card, verdict);
    this.putInFront(null);
  }

  /** @param {OpenCard | null} other Null returns to the card, as the reviewer left it. */
  putInFront(other) {
    this.#inFront = other;
    this.draw();
  }

  get #onScreen() {
    return this.#inFront ?? this.#openCard;
  }

  draw() {
    if (this.#onScreen) this.#onScreen.draw(this.#parts.card);
    else this.#parts.card.replaceChildren(this.isSingleCard ? "" : emptyCard(this));
    this.#drawStatus();
  }

  /** @param {string} selector Finds a text field on the card. The cursor goes to its end. */
  focus(selector) {
    const input = this.#root.querySelector(selector);
    if (!(input instanceof HTMLInputElement)) return;
    input.focus();
    input.setSelectionRange(input.value.length, input.value.length);
  }

  /** @param {Answer["refused"]} reasons */
  #reportRefusals(reasons) {
    for (const { uid, undoes } of this.outbox.entries().filter(({ uid }) => uid in reasons)) {
      this.queue.forget(uid);
      this.error = `${undoes ? "Nothing was undone" : "A verdict was not saved"}. ${reasons[uid]}`;
      const stillDecided = this.#reopened.get(uid);
      if (stillDecided && this.queue.isCurrent(stillDecided)) this.show(null);
    }
  }

  /**
   * Returns false if the server left out something that this page does not have.
   * @param {Batch} answer
   */
  #takeBatch(answer) {
    if (answer.setup) this.#setupRevision = answer.setupRevision;
    if (!this.#setupRevision) return false;
    const { setup = this.batch.setup, unfit } = answer;
    this.batch = { ...answer, setup, unfit: unfit ?? this.batch.unfit };
    if (answer.filter !== this.#filter) this.#changeFilter(answer);
    const hasAllCards = this.view.takeBatch();
    if (!this.queue.current) this.#showNext();
    return hasAllCards && this.#setupRevision === answer.setupRevision;
  }

  /** @param {Answer} answer */
  #changeFilter({ mode, filter, scope }) {
    this.#filter = filter;
    this.#singleCardDecided = false;
    if (this.view.historyPerFilter)
      this.queue = new CardQueue(this.view, `${mode}:${filter}:${scope}`);
    else this.queue.restart();
    // The keys belong to the card again once a name, a filter or a row has been chosen.
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    if (this.isSingleCard) setTimeout(() => this.#root.scrollIntoView({ block: "nearest" }));
  }

  #showNext() {
    this.show(this.#singleCardDecided ? null : this.queue.takeNext(this.outbox.standing()));
  }

  /** @param {NewEntry} fields */
  #send(fields) {
    const entry = this.outbox.add(fields);
    this.sender.send();
    this.view.onEntry?.(entry);
    return entry;
  }

  #request() {
    const { current, skipped, steps } = this.queue;
    return {
      outbox: this.outbox.entries(),
      have: [...(this.view.cache?.keys() ?? []), this.#setupRevision].filter(Boolean),
      skipped,
      removable: this.dependents.missing,
      showing: current && this.view.keyOf(current),
      undoable: steps.map((step) => this.view.keyOf(step.card)),
      ...this.view.asks?.(),
    };
  }

  /** @type {(name: string) => ((event: KeyboardEvent) => void) | undefined} */
  #actionFor(name) {
    const action = name === "z" ? () => this.undo() : this.#onScreen?.keys()[name];
    if (!action || !this.#setupRevision) return undefined;
    return (event) => {
      this.error = null;
      action(event);
    };
  }

  #drawStatus() {
    const parts = this.#parts;
    if (!this.isSingleCard) parts.status.replaceChildren(...statusLine(this));
    else parts.status.replaceChildren(...(this.#singleCardDecided ? [saveIndicator(this)] : []));
    parts.error.textContent = this.trouble ?? this.error ?? "";
    parts.warning.textContent = exportWarning(this);
    parts.advice.textContent = advice(this);
  }
}
