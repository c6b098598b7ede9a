// The trigger that would be accepted now. Its span behaves like a text selection.

// An idle one has no word yet.
class Draft {
  constructor(passage, trigger, { adding = false, idle = false, reason = "", comment = "" } = {}) {
    Object.assign(this, { passage, adding, idle, reason, comment, type: trigger.type });
    this.anchor = trigger.start;
    this.focus = trigger.end - 1;
  }

  get trigger() {
    const ends = [this.anchor, this.focus];
    return { start: Math.min(...ends), end: Math.max(...ends) + 1, type: this.type };
  }

  select(token, { extend = false } = {}) {
    this.focus = Math.max(0, Math.min(this.passage.tokens.length - 1, token));
    if (!extend || this.idle) this.anchor = this.focus;
    this.idle = false;
  }

  move(step, { extend }) {
    const { start, end } = this.trigger;
    if (this.idle) this.select(step < 0 ? Infinity : 0);
    else if (extend) this.select(this.focus + step, { extend });
    else if (end - start > 1) this.select(step < 0 ? start : end - 1);
    else this.select(start + step);
  }
}

const textOf = (passage, { start, end }) => passage.tokens.slice(start, end).join(" ");
const ownPassage = (card) => card.passages.find((each) => each.sentence_id === card.sentence_id);
const sameTrigger = (one, other) =>
  one.start === other.start && one.end === other.end && one.type === other.type;

// A word's likeliest types: its open suggestions, then what else the model gave a score.
function typesOnOffer(card, draft) {
  const start = draft.adding ? draft.trigger.start : card.offers[0].trigger.start;
  const offers = draft.adding ? [] : card.offers.map((x) => [x.trigger.type, x.evidence?.confidence]);
  const scored = (draft.passage.sentence_id === card.sentence_id ? card.token_scores : [])
    .filter(([token, type]) => token === start && !offers.some(([name]) => name === type))
    .map(([, type, confidence]) => [type, confidence])
    .sort((one, other) => other[1] - one[1]);
  return [...offers, ...scored].slice(0, 3);
}

// The different triggers that the sides of a conflict accepted.
function acceptedBy(card) {
  const accepted = card.sides.map((side) => side.accepted).filter(Boolean);
  return accepted.filter((one, at) => accepted.findIndex((other) => sameTrigger(one, other)) === at);
}
