// Reading for missed triggers: a whole document, or an audit's sentences. No suggestion is shown.

class Reader extends Desk {
  constructor(parent, data) {
    super(parent, data);
    this.audit = data.audit;
    this.stops = []; // the sentences to be read, each as a card
    this.stop = null;
    this.read = new Set();
    this.flags = [];
  }

  get card() { return this.stop; }

  takeCards(data, refiltered) {
    const { sheets, read = [], flags = [] } = data;
    const stopsOf = (sheet) => this.audit ? [sheet] : sheet.passages.map(({ sentence_id }) =>
      ({ ...sheet, sentence_id, position: sheet.position + sentence_id - sheet.sentence_id }));
    this.stops = sheets.flatMap(stopsOf);
    this.read = new Set(read);
    this.flags = flags;
    this.outbox.entries().forEach((entry) => this.#note(entry));
    if (refiltered) Object.assign(this, { stop: null, queue: new Queue(`${data.mode}:${data.filter}:${data.scope}`, this.outbox) });
    if (!this.stop) this.#goTo(this.#unread() ?? (this.audit ? null : this.stops[0]));
    return true;
  }

  decide(decision) {
    const { draft } = this;
    const label = draft.passage.labels.find((each) => overlap(each, draft.trigger));
    const flagging = decision === "flag";
    if (flagging) this.error = label && !draft.idle ? null : "Choose one of the corpus's own labels first.";
    else if (draft.idle) this.error = "Choose a word first.";
    else if (!draft.type) return this.toggle("types");
    else this.error = this.objectionTo(decision);
    if (this.error) return this.drawStatus();
    const shown = flagging ? label : draft.trigger;
    const verb = flagging ? "flagged as wrong" : `added as ${shown.type}`;
    this.#step(`“${textOf(draft.passage, shown)}” ${verb}`, {
      decision, shown, accepted: flagging ? null : shown, sentence_id: draft.passage.sentence_id,
      purpose: this.purpose, reason: flagging ? "" : draft.reason, comment: draft.comment.trim().toWellFormed(),
    });
    Object.assign(draft, { reason: "", comment: "" });
    this.panel = null;
    this.draw();
  }

  finishSentence() {
    const { sentence_id, position } = this.stop;
    this.#step(`sentence ${position} read`, { decision: "read", sentence_id, audit: this.audit });
    this.#goTo(this.audit ? this.#unread() : this.#beside(1));
  }

  undo() {
    const step = this.queue.stepBack();
    if (!step) return;
    const { decision, sentence_id, shown, uid, audit } = step.entry;
    this.#note(this.outbox.add(decision === "read" ? { decision: "unread", sentence_id, audit }
      : { decision: "undo", sentence_id, shown, undoes: uid }));
    this.line.hurry();
    this.#goTo(this.stops.find((each) => each.sentence_id === step.card.sentence_id) ?? step.card);
  }

  clickWord(passage, token, extend) {
    if (passage.sentence_id !== this.stop.sentence_id) {
      if (this.audit) return;
      this.#goTo(this.stops.find((each) => each.sentence_id === passage.sentence_id));
      extend = false;
    }
    this.draft.select(token, { extend });
    this.draft.type = passage.labels.find((each) => overlap(each, this.draft.trigger))?.type ?? this.draft.type;
    this.draw();
  }

  escape() {
    this.error = this.panel = null;
    this.draw();
  }

  keys() {
    const move = (step) => !this.audit && (() => this.#goTo(this.#beside(step)));
    return {
      a: () => this.decide("accept"),
      f: () => this.decide("flag"),
      enter: () => this.finishSentence(),
      arrowdown: move(1),
      arrowup: move(-1),
    };
  }

  actions() {
    return [
      button(".accept", "A", "Add trigger", () => this.decide("accept")),
      button("", "F", "Flag the label as wrong", () => this.decide("flag")),
      button("", "Enter", "Sentence read", () => this.finishSentence()),
      undoButton(this),
    ];
  }

  progress() {
    if (this.audit) return super.progress();
    const done = this.stops.filter((each) => this.read.has(each.sentence_id)).length;
    return [el("b", {}, `${done} of ${this.stops.length}`), " sentences read"];
  }

  emptyText() {
    if (!this.audit) return "This document has no text.";
    return this.left ? "The last sentences are with other readers." : "The audit has been read. Thank you.";
  }

  #step(summary, entry) {
    const card = this.audit ? this.stop : { sentence_id: this.stop.sentence_id };
    const added = this.outbox.add(entry);
    this.queue.remember({ card: { ...card, offers: [] }, entry: added, summary });
    this.#note(added);
    this.line.hurry();
  }

  // Shows at once what the server has yet to hear of.
  #note(entry) {
    if (entry.decision === "read" && entry.audit === this.audit) this.read.add(entry.sentence_id);
    if (entry.decision === "unread") this.read.delete(entry.sentence_id);
    if (entry.decision === "flag") this.flags.push(entry);
    if (entry.decision === "undo") this.flags = this.flags.filter(({ uid }) => uid !== entry.undoes);
  }

  #unread() { return this.stops.find((each) => !this.read.has(each.sentence_id)) ?? null; }

  #beside(step) {
    const at = this.stops.findIndex((each) => each.sentence_id === this.stop.sentence_id);
    return this.stops[at + step] ?? this.stop;
  }

  #goTo(stop) {
    const type = this.draft?.type ?? "";
    this.stop = stop;
    this.draft = stop && new Draft(ownPassage(stop), { start: 0, end: 1, type }, { adding: true, idle: true });
    this.panel = null;
    this.draw();
  }
}
