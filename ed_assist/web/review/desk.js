// The desk: turns keys and clicks into verdicts, and the server's answers into cards.

const STILL_ADDING = "You are adding a trigger. Press A to add it, or Esc to go back to the card.";
const SUMMARIES = { accept: "accepted", not_event: "not an event", unsure: "unsure" };

class Desk {
  constructor(parent, data) {
    this.reviewer = data.reviewer;
    this.mode = data.mode;
    this.round = data.round;
    this.reviewing = data.mode !== "change";
    this.outbox = new Outbox(data.scope);
    this.queue = new Queue(`${data.mode}${data.round ?? ""}:${data.scope}`, this.outbox);
    this.line = new Line(() => this.request());
    this.line.onSilence = () => this.drawStatus();
    this.express = new Express(this.outbox, (allSaved) => {
      if (!allSaved) this.line.hurry();
      this.drawStatus();
    });
    this.heat = false;
    this.unfit = [];
    this.panel = null;
    this.parts = { status: el("div.status"), error: el("div.error", { role: "alert" }),
      warning: el("div.warning", { role: "status" }), card: el("div"), advice: el("p.advice.faint") };
    this.root = el("div.desk", {}, Object.values(this.parts));
    parent.append(this.root);
    this.onKey = (event) => this.#press(event);
    // Captured before Streamlit's own shortcuts and its tables see the key.
    window.addEventListener("keydown", this.onKey, true);
  }

  get card() { return this.queue.current; }
  get #mayAdd() { return ["review", "round"].includes(this.mode); }
  hue(type) { return this.guides.get(type)?.hue ?? 0; }
  reasons() { return Object.values(this.setup.reasons).flat(); }

  close() {
    window.removeEventListener("keydown", this.onKey, true);
    this.line.close();
    this.root.remove();
  }

  receive(data) {
    for (const entry of this.outbox.entries().filter(({ uid }) => uid in data.refused)) {
      this.queue.forget(entry.uid);
      this.error = `${entry.undoes ? "Nothing was undone" : "A verdict was not saved"}. ${data.refused[entry.uid]}`;
      if (entry.undoes && this.queue.current && keyOf(this.queue.current) === `${entry.sentence_id}:${entry.shown.start}`) {
        this.queue.current = null;
      }
    }
    this.outbox.remove([...data.saved, ...Object.keys(data.refused)]);
    this.express.ticket = data.ticket;
    this.trouble = data.trouble;
    this.unfit = data.unfit ?? this.unfit;
    if (data.setup) {
      this.setup = data.setup;
      this.setupRevision = data.setupRevision;
      this.guides = new Map(data.setup.guides.map((guide) => [guide.name, guide]));
    }
    const refiltered = data.filter !== this.filter;
    let complete = this.setupRevision === data.setupRevision;
    if ((data.order || data.sheets) && this.setup) {
      const { left, done, pace, filter, earlier, purpose } = data;
      Object.assign(this, { left, done, pace, filter, earlier, purpose });
      // The keys belong to the card again once a name, a filter or a row has been chosen.
      if (refiltered) document.activeElement?.blur();
      complete = this.takeCards(data, refiltered) && complete;
    }
    // After a failed write the line's own timer tries again, rather than a tight loop.
    if (!data.trouble) {
      this.line.answered(data.answered, data.rest);
      if (!this.line.waiting && !complete) this.line.hurry();
      else if (!this.line.waiting && this.outbox.entries().length) this.line.request();
    } else if (!this.line.waiting) this.line.request();
    if (this.card) this.drawStatus();
    else this.draw();
  }

  // False when the server counted on a card that this page does not have.
  takeCards(data, refiltered) {
    const complete = this.queue.receive(data);
    if (refiltered) this.#takeFilter();
    if (!this.card && (this.reviewing || !this.decided)) this.#next();
    return complete;
  }

  keys() {
    const keys = { a: () => this.decide("accept"), x: () => this.decide("not_event"), s: () => this.skip() };
    if (this.mode === "adjudicate") return keys;
    return { ...keys, u: () => this.decide("unsure"), n: () => this.startAdding(), h: () => this.toggleHeat() };
  }

  actions() {
    if (this.draft.adding) {
      return [button(".accept", "A", "Add trigger", () => this.decide("accept")),
        button("", "Esc", "Cancel", () => this.escape())];
    }
    return [
      button(".accept", "A", "Accept", () => this.decide("accept")),
      button(".reject", "X", "Not an event", () => this.decide("not_event")),
      this.keys().u && button("", "U", "Unsure", () => this.decide("unsure")),
      this.reviewing && [button("", "S", "Skip", () => this.skip()), undoButton(this)],
    ];
  }

  progress() {
    if (this.left === undefined) return null;
    const unheard = this.outbox.standing().filter((entry) => entry.onCard).length;
    const [left, done] = [Math.max(0, this.left - unheard), this.done === undefined ? undefined : this.done + unheard];
    const counted = (number) => number.toLocaleString("en");
    return done === undefined ? [el("b", {}, counted(left)), left === 1 ? " card left" : " cards left"]
      : [el("b", {}, `${counted(done)} of ${counted(done + left)}`), " done"];
  }

  emptyText() {
    if (this.left && this.queue.skipped.length) return "You have skipped the cards that are left, or others hold them.";
    if (this.left) return "The last cards are with other reviewers. They come back if left undecided.";
    return {
      round: "You have judged all your cards. Review goes on when the lead has closed the round.",
      adjudicate: "Nothing is unsettled. A round's conflicts come here when it is closed.",
    }[this.mode] ?? "No cards are left here. Widen the filter, retrain to find more, or export.";
  }

  // An adjudicator takes over the span and the type that one side accepted.
  takeSide(trigger) {
    if (!trigger) return;
    this.draft = new Draft(ownPassage(this.card), trigger, this.draft);
    this.draw();
  }

  decide(decision) {
    const { card, draft } = this;
    if (!card) return;
    this.error = this.objectionTo(decision);
    if (this.error) return this.drawStatus();
    const accepted = decision === "accept" ? draft.trigger : null;
    const offer = draft.adding ? { trigger: accepted, evidence: null } : card.offers[0];
    const entry = this.outbox.add({
      decision, accepted, sentence_id: draft.passage.sentence_id, purpose: this.purpose,
      shown: offer.trigger, evidence: offer.evidence, round_id: this.round, onCard: !draft.adding,
      reason: draft.reason, comment: draft.comment.trim().toWellFormed(),
    });
    this.express.send();
    this.line.request();
    if (!this.reviewing) {
      this.decided = true;
      this.queue.current = null;
      return this.draw();
    }
    const text = textOf(draft.passage, accepted ?? offer.trigger);
    const verb = draft.adding ? "added" : SUMMARIES[decision];
    this.queue.remember({ card, entry, summary: `“${text}” ${verb}${accepted ? ` as ${accepted.type}` : ""}` });
    const coversCard = entry.sentence_id === card.sentence_id && accepted &&
      accepted.start <= wordOf(card)[1] && wordOf(card)[1] < accepted.end;
    if (draft.adding && !coversCard) this.#stopAdding();
    else this.#next();
    if (!this.card) this.line.hurry();
  }

  skip() {
    if (!this.card || !this.reviewing) return;
    if (this.draft.adding) {
      this.error = STILL_ADDING;
      return this.drawStatus();
    }
    const text = textOf(ownPassage(this.card), this.card.offers[0].trigger);
    this.queue.remember({ card: this.card, summary: `“${text}” skipped` });
    this.#next();
    if (this.card) this.line.request();
    else this.line.hurry();
  }

  unskip() {
    this.queue.unskip();
    this.queue.restart();
    this.line.hurry();
    this.draw();
  }

  undo() {
    const step = this.reviewing && this.queue.stepBack();
    if (!step) return;
    if (step.entry) {
      const { sentence_id, shown, uid } = step.entry;
      this.outbox.add({ decision: "undo", sentence_id, shown, undoes: uid });
      this.express.send();
    }
    // An undo is most often a slip of the last key, so what was typed comes back with the card.
    this.#show(step.entry?.onCard ? step.entry : undefined);
    this.line.request();
  }

  clickWord(passage, token, extend) {
    const here = passage.sentence_id === this.draft.passage.sentence_id;
    const { start, end } = this.draft.trigger;
    if (here && (extend || this.draft.adding || !this.#mayAdd || (start <= token && token < end))) {
      this.draft.select(token, { extend });
      this.draw();
    } else this.startAdding(passage, token);
  }

  startAdding(passage = ownPassage(this.card), token = wordOf(this.card)[1]) {
    if (!this.#mayAdd) return;
    const trigger = { start: token, end: token + 1, type: this.draft.type };
    if (!this.draft.adding) this.interrupted = this.draft;
    this.draft = new Draft(passage, trigger, { adding: true });
    this.draft.type = typesOnOffer(this.card, this.draft)[0]?.[0] ?? trigger.type;
    this.draw();
  }

  setType(type) {
    if (!type) return;
    const offer = this.card.offers.find((each) => each.trigger.type === type);
    const untouched = this.card.offers.some((each) => sameTrigger(each.trigger, this.draft.trigger));
    if (offer && untouched && !this.draft.adding) this.draft.focus = offer.trigger.end - 1;
    this.draft.type = type;
    this.panel = null;
    this.draw();
  }

  setReason(reason) {
    this.draft.reason = this.draft.reason === reason ? "" : reason;
    this.draw();
  }

  toggle(panel) {
    this.panel = this.panel === panel ? null : panel;
    this.draw();
    if (this.panel === "types") this.root.querySelector(".panel input").focus();
  }

  writeComment() {
    this.panel = "note";
    this.draw();
    const input = this.root.querySelector(".panel input");
    input.focus();
    input.setSelectionRange(input.value.length, input.value.length);
  }

  toggleHeat() {
    this.heat = !this.heat;
    this.draw();
  }

  // Closes a panel; with none open, puts the card back as it came.
  escape() {
    this.error = null;
    if (!this.panel) return this.draft.adding ? this.#stopAdding() : this.#show();
    this.panel = null;
    this.draw();
  }

  // Why this decision would not mean what the screen says.
  objectionTo(decision) {
    const { card, draft, setup } = this;
    const suggested = card.offers[0]?.trigger;
    if (decision === "accept") {
      const same = (label) => label.type === draft.type && overlap(label, draft.trigger);
      const added = draft.adding ? this.queue.accepted(draft.passage) : [];
      const label = [...draft.passage.labels, ...added].find(same);
      if (label) return `“${textOf(draft.passage, label)}” is already labelled ${label.type}. Choose another span or type.`;
    } else if (draft.adding) return STILL_ADDING;
    else if (!overlap(suggested, draft.trigger)) {
      return `The card is about “${textOf(ownPassage(card), suggested)}”. Press Esc to go back to that word first.`;
    }
    const otherReasons = { accept: setup.reasons.Rejected, not_event: setup.reasons.Missed }[decision];
    if (otherReasons?.includes(draft.reason)) {
      return `“${draft.reason}” is a reason for the opposite verdict. Choose another, or press its key again to clear it.`;
    }
    return null;
  }

  #stopAdding() {
    this.draft = this.interrupted;
    this.panel = null;
    this.draw();
  }

  #takeFilter() {
    this.decided = false;
    this.queue.returned = [];
    this.queue.current = null;
    if (!this.reviewing) setTimeout(() => this.root.scrollIntoView({ block: "nearest" }));
  }

  #next() {
    this.queue.advance();
    this.#show();
  }

  #show(verdict = this.earlier) {
    const { card } = this;
    const notes = { reason: verdict?.reason, comment: verdict?.comment };
    this.draft = card && new Draft(ownPassage(card), verdict?.accepted ?? card.offers[0].trigger, notes);
    this.panel = null;
    this.draw();
  }

  request() {
    return {
      outbox: this.outbox.entries(),
      have: [...this.queue.cards.keys(), this.setupRevision].filter(Boolean),
      skipped: this.queue.skipped,
      showing: this.mode === "review" && this.card ? wordOf(this.card) : null,
    };
  }

  #press(event) {
    if (!this.setup || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const [target] = event.composedPath();
    if (isTextField(target)) {
      if (event.key === "Escape" && this.root.contains(target)) this.escape();
      else if (event.key === "Escape") target.blur();
      return;
    }
    if (event.key === "Enter" && target.closest?.("a, button")) return;
    const action = this.#actionFor(event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    // A key that is held down must not decide card after card.
    if (event.repeat && !event.key.startsWith("Arrow")) return;
    this.error = null;
    action();
  }

  #actionFor({ key, code, shiftKey }) {
    // Layouts without Latin letters, or with digits under Shift, go by the key's position.
    const byPosition = /^Digit/.test(code) || (/^Key/.test(code) && !/^[a-z]$/i.test(key));
    const name = (byPosition ? code.at(-1) : key).toLowerCase();
    if (name === "z") return () => this.undo();
    return this.card && this.actionOnCard(name, shiftKey);
  }

  actionOnCard(name, shiftKey) {
    if (/^[123]$/.test(name) && this.card.sides.length) return () => this.takeSide(acceptedBy(this.card)[name - 1]);
    if (/^[123]$/.test(name)) return () => this.setType(typesOnOffer(this.card, this.draft)[name - 1]?.[0]);
    if (/^\d$/.test(name)) return () => this.setReason(this.reasons()[REASON_KEYS.indexOf(name)]);
    const move = (step) => () => {
      this.draft.move(step, { extend: shiftKey });
      this.draw();
    };
    return {
      ...this.keys(),
      t: () => this.toggle("types"),
      w: () => this.toggle("note"),
      m: () => this.writeComment(),
      escape: () => this.escape(),
      arrowleft: move(-1),
      arrowright: move(1),
    }[name];
  }

  draw() {
    const view = this.card ? cardView(this) : this.reviewing && emptyView(this);
    this.parts.card.replaceChildren(el("div", {}, view));
    centre(this.root.querySelector(".text"), this.root.querySelector("mark") ?? this.root.querySelector(".own"));
    centre(this.root.querySelector(".scroll"), this.root.querySelector(".flagged"));
    this.drawStatus();
  }

  drawStatus() {
    const status = this.reviewing ? statusView(this) : this.decided ? statusView(this).slice(-1) : [];
    this.parts.status.replaceChildren(...status.filter(Boolean));
    this.parts.error.textContent = this.trouble ?? this.error ?? "";
    this.parts.warning.textContent = warningOf(this);
    this.parts.advice.textContent = this.setup ? adviceOf(this) : "";
  }
}

function centre(box, node) {
  if (!box || !node) return;
  box.scrollTop = node.offsetTop - (box.clientHeight - node.offsetHeight) / 2;
  box.scrollLeft = node.offsetLeft - box.clientWidth / 2;
}
