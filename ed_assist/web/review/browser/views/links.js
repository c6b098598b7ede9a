// The view of suggested temporal links, a document at a time.

import { button, centre, el } from "../dom.js";
import { undoOf } from "../outbox.js";
import { emptyCard, ROUND_DONE, undoButton } from "../status.js";
import { placeLine } from "../text.js";
import { contradictedBy } from "./contradictions.js";
import {
  centreGraph,
  chainText,
  graphPanel,
  inWords,
  linkQuestion,
  linkText,
  pairOf,
  RELATIONS,
  triggerAt,
} from "./link_card.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Entry, Keys, Link, LinkCard, LinkBatch, LinkedDocument, NewEntry, OpenCard, View } from "../types.js" */
/** @typedef {ReviewSession<LinkCard, LinkBatch>} Session */

/** @type {Record<string, string>} */
const DECISIONS = { accept: "accepted", reject: "rejected", unsure: "unsure" };
/** @type {Record<string, string>} */
const EMPTY_TEXTS = {
  links: "No links are left that pass this filter. Widen it, scan again, or export.",
  round: ROUND_DONE,
  "adjudicate-links": "No link is unsettled. A round's conflicts come here when it is closed.",
};

/** @implements {View<LinkCard>} */
export class LinkView {
  /** @type {LinkCard[]} */
  cards = [];
  /** @type {Map<number, LinkedDocument>} All those received, since an undo may go back. */
  #documents = new Map();
  /** @type {number | undefined} */
  #openDocumentId;

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.emptyText = EMPTY_TEXTS[session.batch.mode];
  }

  takeBatch() {
    const { batch, queue } = this.session;
    const awaitedItsDocument = queue.current && !this.#documents.has(queue.current.key[0]);
    for (const source of batch.sheets) this.#documents.set(source.id, source);
    this.cards = batch.sheets.flatMap((source) => source.cards);
    if (awaitedItsDocument) this.session.show(queue.current);
    return true;
  }

  /** @param {LinkCard} card */
  keyOf(card) {
    return card.key;
  }

  /** @type {(card: LinkCard, unsent: Entry[]) => boolean} */
  isDecided(card, unsent) {
    return unsent.some((entry) => String(entry.key) === String(card.key));
  }

  /** @type {(entry: Entry) => NewEntry} */
  reversalOf(entry) {
    return { ...undoOf(entry), on_link: entry.on_link };
  }

  /** @type {(card: LinkCard) => OpenCard} */
  open(card) {
    const { session } = this;
    const [id] = card.key;
    // The server holds the document on screen against other reviewers, so it must hear of a change.
    if (id !== (this.#openDocumentId ?? id)) session.requester.hurry();
    this.#openDocumentId = id;
    const source = this.#documents.get(id);
    if (source) return new OpenLinkCard(session, card, () => this.#documents.get(id) ?? source);
    // After a reload, an undo can return to a document that has yet to arrive.
    return { keys: () => ({}), draw: (container) => container.replaceChildren(emptyCard(session)) };
  }
}

/** @implements {OpenCard} */
class OpenLinkCard {
  /** Whether the reviewer has tried to accept a link that contradicts others. */
  #warned = false;

  /**
   * @param {Session} session
   * @param {LinkCard} card
   * @param {() => LinkedDocument} source Gives the card's document as it last arrived.
   */
  constructor(session, card, source) {
    this.session = session;
    this.card = card;
    this.source = source;
    this.adjudicating = session.batch.mode === "adjudicate-links";
    this.relations = Object.keys(session.batch.setup.orders);
    // A reviewer's own earlier answer comes first, or confirming it would change it.
    const [, earlier] = card.sides.find(([reviewer]) => reviewer === session.batch.reviewer) ?? [];
    /** The link that would be accepted now. */
    this.link = { ...card.shown.link };
    if (earlier && this.relations.includes(earlier)) this.link.relation = earlier;
    const { accepted } = session.batch.earlier ?? {};
    if (accepted && "relation" in accepted) this.link.relation = accepted.relation;
  }

  keys() {
    /** @type {Keys} */
    const keys = {
      a: () => this.#accept(),
      y: this.#warned ? () => this.#decide("accept") : undefined,
      x: () => this.#decide("reject"),
      u: this.adjudicating ? undefined : () => this.#decide("unsure"),
      s: () => this.#skip(),
      escape: () => this.session.show(this.card),
    };
    for (const [index, relation] of this.relations.entries())
      keys[index + 1] = () => this.#choose(relation);
    return keys;
  }

  /** The document's other links, with this page's verdicts that the server has yet to count. */
  #otherLinks() {
    const { outbox } = this.session;
    const { first_sentence_id: firstId, sentences, links } = this.source();
    /** @param {Entry[]} entries */
    const linkVerdicts = (entries) =>
      entries
        .filter(
          ({ sentence_id }) => firstId <= sentence_id && sentence_id < firstId + sentences.length,
        )
        .flatMap((entry) => entry.on_link ?? []);
    const changed = new Set(linkVerdicts(outbox.entries()).map(({ shown }) => pairOf(shown.link)));
    const added = linkVerdicts(outbox.standing()).flatMap(({ shown, accepted }) =>
      accepted ? { ...shown.link, relation: accepted } : [],
    );
    const unchanged = links.filter((link) => !changed.has(pairOf(link)));
    return [...unchanged, ...added].filter((link) => pairOf(link) !== pairOf(this.link));
  }

  #contradicted() {
    return contradictedBy(this.link, this.#otherLinks(), this.session.batch.setup.orders);
  }

  /** @param {string} relation */
  #choose(relation) {
    this.link.relation = relation;
    this.#warned = false;
    this.session.draw();
  }

  #accept() {
    if (!this.#contradicted()) return this.#decide("accept");
    this.#warned = true;
    this.session.draw();
  }

  /** @param {string} decision */
  #decide(decision) {
    const { card, link, session } = this;
    const source = this.source();
    const verdict = {
      decision,
      purpose: session.batch.purpose,
      round_id: session.batch.round,
      key: card.key,
      onCard: true,
      sentence_id: source.first_sentence_id + link.first[0],
      shown: triggerAt(source, link.first),
      on_link: { shown: card.shown, accepted: decision === "accept" ? link.relation : null },
    };
    session.record(verdict, `${inWords(source, link)} ${DECISIONS[decision]}`);
    session.moveOn();
  }

  #skip() {
    this.session.skip(inWords(this.source(), this.link));
  }

  /** @param {HTMLElement} container */
  draw(container) {
    const { card, link } = this;
    const source = this.source();
    const contradicted = this.#contradicted();
    const sides = card.sides.map(([reviewer, relation]) => {
      const answer = relation === "vague" ? "no clear order" : (relation ?? "unsure");
      return el("div.side", {}, el("b", { dir: "auto" }, reviewer), answer);
    });
    const actions = [
      button(".accept", "A", "Accept", () => this.#accept()),
      button(".reject", "X", "No clear order", () => this.#decide("reject")),
      !this.adjudicating && button("", "U", "Unsure", () => this.#decide("unsure")),
      !this.session.isSingleCard && [
        button("", "S", "Skip", () => this.#skip()),
        undoButton(this.session),
      ],
    ];
    const choices = this.relations.map((relation, index) => {
      const look = {
        "aria-pressed": relation === link.relation,
        title: RELATIONS[relation].meaning,
      };
      return button(".chip", index + 1, relation, () => this.#choose(relation), look);
    });
    const text = linkText(source, link);
    const article = el(
      "article",
      { "data-card": card.key.join(":") },
      placeLine(source, link.first[0]),
      text,
      sides.length > 0 && el("div.sides", {}, sides),
      el(
        "div.question",
        {},
        linkQuestion(source, link, card),
        contradicted && this.#warning(contradicted),
      ),
      el("div.actions", {}, actions),
      el("div.tools", {}, choices),
    );
    const graph = graphPanel(source, link, this.#otherLinks(), contradicted ?? card.chain);
    container.replaceChildren(el("div.columns.links", {}, article, graph));
    centre(text, "mark");
    centreGraph(graph);
  }

  /** @param {Link[]} contradicted */
  #warning(contradicted) {
    const text = [
      "This would contradict ",
      chainText(this.source(), this.link, contradicted),
      ". ",
    ];
    if (!this.#warned) return el("div.contradiction.warning", { role: "alert" }, text);
    const insist = button(".chip", "Y", "Accept it anyway", () => this.#decide("accept"));
    return el("div.contradiction.error", { role: "alert" }, text, "Nothing was saved. ", insist);
  }
}
