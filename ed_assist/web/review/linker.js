// Reviewing temporal links, a document at a time.

class Linker extends Desk {
  constructor(parent, data) {
    super(parent, data);
    this.dealt = [];
    this.sheets = new Map(); // also the earlier ones, which an undo may go back to
  }

  get sheet() { return this.card && this.sheets.get(this.card.key[0]); }
  get relations() { return Object.keys(this.setup.orders); }
  get link() { return { ...this.card.shown.link, relation: this.relation }; }

  takeCards({ sheets }, refiltered) {
    const awaited = this.card && !this.sheet;
    this.dealt = sheets;
    for (const sheet of sheets) this.sheets.set(sheet.id, sheet);
    if (refiltered) this.queue.restart();
    if (!this.card) this.#next();
    else if (awaited) this.#show();
    return true;
  }

  // The document's links, with this page's verdicts that the server has yet to count.
  links() {
    const { first_sentence_id: first, sentences, links } = this.sheet;
    const here = ({ on_link, sentence_id: id }) => on_link && first <= id && id < first + sentences.length;
    const changed = new Set(this.outbox.entries().filter(here).map(({ on_link }) => pairKey(on_link.shown.link)));
    const accepted = this.outbox.standing().filter(here).filter(({ on_link }) => on_link.accepted)
      .map(({ on_link }) => ({ ...on_link.shown.link, relation: on_link.accepted }));
    return [...links.filter((each) => !changed.has(pairKey(each))), ...accepted]
      .filter((each) => pairKey(each) !== pairKey(this.card.shown.link));
  }

  clash() { return contradicted(this.setup.orders, this.links(), this.link); }

  choose(relation) {
    this.relation = relation;
    this.warned = false;
    this.draw();
  }

  decide(decision, { anyway = false } = {}) {
    const { card, sheet } = this;
    if (!sheet) return;
    if (decision === "accept" && !anyway && this.clash()) {
      this.warned = true;
      return this.draw();
    }
    const { first } = card.shown.link;
    const { end, type } = eventAt(sheet, first);
    const entry = this.outbox.add({
      decision, purpose: this.purpose, sentence_id: sheet.first_sentence_id + first[0], key: card.key, onCard: true,
      shown: { start: first[1], end, type },
      on_link: { shown: card.shown, accepted: decision === "accept" ? this.relation : null },
    });
    this.express.send();
    const verb = { accept: "accepted", reject: "rejected", unsure: "unsure" }[decision];
    this.#moveOn({ card, entry, summary: `${told(sheet, this.link)} ${verb}` });
  }

  skip() {
    if (this.sheet) this.#moveOn({ card: this.card, summary: `${told(this.sheet, this.link)} skipped` });
  }

  undo() {
    const step = this.queue.stepBack();
    if (!step) return;
    if (step.entry) {
      const { sentence_id, shown, uid, on_link } = step.entry;
      this.outbox.add({ decision: "undo", sentence_id, shown, on_link, undoes: uid });
      this.express.send();
    }
    this.#show();
    this.line.hurry();
  }

  escape() { this.#show(); }

  actionOnCard(name) {
    const relation = /^\d$/.test(name) && this.relations[name - 1];
    if (relation) return () => this.choose(relation);
    return {
      a: () => this.decide("accept"),
      y: this.warned && (() => this.decide("accept", { anyway: true })),
      x: () => this.decide("reject"),
      u: () => this.decide("unsure"),
      s: () => this.skip(),
      escape: () => this.escape(),
    }[name];
  }

  emptyText() {
    return this.left ? super.emptyText() : "No links are left that pass this filter. Widen it, scan again, or export.";
  }

  request() {
    return { outbox: this.outbox.entries(), skipped: this.queue.skipped, showing: this.card?.key ?? null };
  }

  draw() {
    this.parts.card.replaceChildren(this.sheet ? linkCardView(this) : emptyView(this));
    centre(this.root.querySelector(".text"), this.root.querySelector("mark"));
    const [box, pair] = [".graph", ".graph .asked"].map((each) => this.root.querySelector(each));
    if (pair) box.scrollTop = pair.getBBox().y - (box.clientHeight - pair.getBBox().height) / 2;
    this.drawStatus();
  }

  #moveOn(step) {
    this.queue.remember(step);
    this.#next();
    if (this.card?.key[0] === step.card.key[0]) this.line.request();
    else this.line.hurry();
  }

  #next() {
    const { queue } = this;
    const done = new Set([...queue.skipped, ...this.outbox.standing().map((each) => each.key)].map(String));
    const isOpen = (card) => !done.has(String(card.key));
    queue.returned = queue.returned.filter(isOpen);
    const open = this.dealt.flatMap((sheet) => sheet.cards).filter(isOpen);
    queue.current = queue.returned.shift() ?? open.find((each) => each.key[0] === this.card?.key[0]) ?? open[0] ?? null;
    this.#show();
  }

  // A reviewer's own earlier answer comes first, or confirming it would change it.
  #show() {
    const own = this.card?.sides.find(([reviewer]) => reviewer === this.reviewer)?.[1];
    this.choose(this.relations.includes(own) ? own : this.card?.shown.link.relation);
  }
}
