// Which card is next, and the way back.

const UNDO_STEPS = 30;

const wordOf = (card) => card.key ?? [card.sentence_id, card.offers[0]?.trigger.start];
const keyOf = (card) => wordOf(card).join(":");
const overlap = (one, other) => one.start < other.end && other.start < one.end;

// A copy, so that the card on screen keeps the chance that it was shown with.
function withChance(card, accept_probability) {
  const [{ trigger, evidence }, ...others] = card.offers;
  return { ...card, offers: [{ trigger, evidence: evidence && { ...evidence, accept_probability } }, ...others] };
}

class Queue {
  constructor(scope, outbox) {
    this.outbox = outbox;
    this.storageKey = `ed-assist:steps:${scope}`;
    const kept = JSON.parse(sessionStorage.getItem(this.storageKey)) ?? {};
    this.steps = kept.steps ?? [];
    this.skipped = kept.skipped ?? [];
    this.cards = new Map(); // by revision, in the server's order
    this.returned = []; // cards that an undo pushed back; they come first
    this.changes = []; // acceptances made and undone on this page
    this.current = null; // never swapped under the reviewer's eyes
  }

  // False when the server counted on a card that this page does not have.
  receive({ order, chances, cards }) {
    const dealt = order.map((revision, at) => [revision, cards[revision] ?? this.cards.get(revision), chances[at]]);
    this.cards = new Map(dealt.filter(([, card]) => card)
      .map(([revision, card, chance]) => [revision, withChance(card, chance)]));
    return this.cards.size === order.length;
  }

  restart() {
    this.cards.clear();
    this.returned = [];
    this.current = null;
  }

  advance() {
    const unsent = this.outbox.standing();
    const skipped = new Set(this.skipped.map((word) => word.join(":")));
    const isOpen = (card) => {
      const trigger = card.offers[0].trigger;
      const closes = ({ sentence_id, shown, accepted, onCard }) =>
        sentence_id === card.sentence_id &&
        ((onCard && shown.start === trigger.start) ||
          (accepted && overlap(accepted, trigger) &&
            (accepted.type === trigger.type || accepted.start <= trigger.start)));
      return !skipped.has(keyOf(card)) && !unsent.some(closes);
    };
    this.returned = this.returned.filter(isOpen);
    const open = [...this.cards.values()].filter(isOpen);
    // A sentence's other likely cards come while it is still in mind.
    const sibling = open.find((card) => card.sentence_id === this.current?.sentence_id);
    this.current = this.returned.shift() ?? sibling ?? open[0] ?? null;
  }

  // The tokens of a sentence whose cards are coming up.
  upcoming(sentenceId) {
    const words = [...this.cards.values()].map(wordOf);
    return new Set(words.filter(([sentence]) => sentence === sentenceId).map(([, token]) => token));
  }

  // A step is a verdict, or a skip when it has no `entry`.
  remember(step) {
    this.steps = [...this.steps, step].slice(-UNDO_STEPS);
    if (!step.entry) this.skipped.push(wordOf(step.card));
    if (step.entry?.accepted) this.changes.push(step.entry);
    this.#keep();
  }

  forget(uid) {
    this.changes = this.changes.filter((entry) => entry.uid !== uid);
    this.steps = this.steps.filter((step) => step.entry?.uid !== uid);
    this.#keep();
  }

  stepBack() {
    const step = this.steps.pop();
    if (!step) return null;
    if (step.entry?.accepted) this.changes.push({ ...step.entry, undone: true });
    if (!step.entry) this.skipped = this.skipped.filter((w) => w.join(":") !== keyOf(step.card));
    if (!this.current || keyOf(this.current) !== keyOf(step.card)) {
      if (this.current) this.returned.unshift(this.current);
      this.current = step.card;
    }
    this.#keep();
    return step;
  }

  unskip() {
    this.skipped = [];
    this.steps = this.steps.filter((step) => step.entry);
    this.#keep();
  }

  // A passage's accepted triggers, corrected by what this page has done since it was sent.
  accepted(passage) {
    const triggers = new Map(passage.accepted.map((x) => [`${x.start} ${x.type}`, x]));
    for (const { sentence_id, accepted, undone } of this.changes) {
      if (sentence_id !== passage.sentence_id) continue;
      if (undone) triggers.delete(`${accepted.start} ${accepted.type}`);
      else triggers.set(`${accepted.start} ${accepted.type}`, accepted);
    }
    return [...triggers.values()];
  }

  #keep() {
    const { steps, skipped } = this;
    sessionStorage.setItem(this.storageKey, JSON.stringify({ steps, skipped }));
  }
}
