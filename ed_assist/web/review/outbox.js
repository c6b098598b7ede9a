// Verdicts wait here, in browser storage, until the server says that it has stored them.

class Outbox {
  constructor(scope) {
    this.prefix = `ed-assist:outbox:${scope}:`;
    this.lastTime = 0;
  }

  // A storage item for each entry, so that two tabs never overwrite one another's.
  entries() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .filter(Boolean)
      .sort((one, other) => one.time - other.time);
  }

  add(verdict) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const uid = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    this.lastTime = Math.max(Date.now(), this.lastTime + 1, (this.entries().at(-1)?.time ?? 0) + 1);
    const entry = { ...verdict, uid, time: this.lastTime };
    localStorage.setItem(this.prefix + uid, JSON.stringify(entry));
    return entry;
  }

  remove(uids) {
    for (const uid of uids) localStorage.removeItem(this.prefix + uid);
  }

  // The unsent verdicts that have not been undone.
  standing() {
    const entries = this.entries();
    const undone = new Set(entries.map((entry) => entry.undoes));
    return entries.filter((entry) => entry.decision !== "undo" && !undone.has(entry.uid));
  }
}

// Stores verdicts at once, past Streamlit. They stay in the outbox all the same until the line's
// answer, whose cards take account of them.
class Express {
  constructor(outbox, onChange) {
    Object.assign(this, { outbox, onChange, stored: new Set(), busy: false });
  }

  unsaved() { return this.outbox.entries().filter(({ uid }) => !this.stored.has(uid)); }

  async send() {
    // Verdicts only: a mark that a sentence was read could overtake the one that takes it back.
    const outbox = this.unsaved().filter((entry) => entry.shown);
    if (this.busy || !this.ticket || !outbox.length) return;
    this.busy = true;
    const body = JSON.stringify({ ticket: this.ticket, outbox });
    const { saved = [] } = await fetch("/verdicts", { method: "POST", body })
      .then((response) => response.json())
      .catch(() => ({}));
    this.busy = false;
    for (const uid of saved) this.stored.add(uid);
    this.onChange(saved.length === outbox.length);
    if (saved.length === outbox.length) this.send();
  }
}

const RESEND_MS = 1500;
// A request makes Streamlit redraw, which holds up the next card. So it waits for a pause in the
// keys, or until this many have gone by.
const PAUSE_MS = 250;
const MOST_KEYS_UNSENT = 15;
// A busy server asks for a rest between requests.
const MOST_KEYS_AT_REST = 30;

// Keeps one request on its way at a time, and sends it again when no answer comes.
class Line {
  constructor(makeRequest) {
    Object.assign(this, { makeRequest, number: 0, lastAnswered: 0, silences: 0 });
    this.sent = false;
    this.wanted = 0;
    this.rest = 0;
    this.restUntil = 0;
  }

  // For what cannot wait out a rest.
  hurry() {
    this.restUntil = 0;
    this.request();
  }

  request() {
    this.wanted += 1;
    if (!this.sent) this.#sendSoon();
  }

  get waiting() { return this.sent || this.wanted > 0; }

  answered(number, rest = 0) {
    this.rest = rest;
    if (number > this.lastAnswered) this.silences = 0;
    this.lastAnswered = number;
    if (!this.sent || number !== this.number) return;
    clearTimeout(this.timer);
    this.sent = false;
    if (this.restUntil) this.restUntil = Date.now() + rest;
    if (this.wanted) this.#sendSoon();
  }

  close() {
    clearTimeout(this.timer);
  }

  #sendSoon() {
    clearTimeout(this.timer);
    const resting = this.restUntil - Date.now();
    if (this.wanted >= (resting > 0 ? MOST_KEYS_AT_REST : MOST_KEYS_UNSENT)) this.#send();
    else this.timer = setTimeout(() => this.#send(), Math.max(PAUSE_MS, resting));
  }

  #send() {
    this.number = Math.max(Date.now(), this.number + 1);
    this.sent = true;
    this.wanted = 0;
    this.restUntil = Date.now();
    this.timer = setTimeout(() => {
      this.silences += 1;
      this.onSilence?.();
      this.#send();
    }, RESEND_MS + this.rest);
    this.setStateValue("request", { ...this.makeRequest(), number: this.number });
  }
}
