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

const RESEND_MS = 1500;
// A request makes Streamlit redraw, which holds up the next card. So it waits for a pause in the
// keys, or until this many have gone by.
const PAUSE_MS = 250;
const MOST_KEYS_UNSENT = 15;

// Keeps one request on its way at a time, and sends it again when no answer comes.
class Line {
  constructor(makeRequest) {
    Object.assign(this, { makeRequest, number: 0, lastAnswered: 0, silences: 0 });
    this.sent = false;
    this.wanted = 0;
  }

  request() {
    this.wanted += 1;
    if (!this.sent) this.#sendSoon();
  }

  get waiting() { return this.sent || this.wanted > 0; }

  answered(number) {
    if (number > this.lastAnswered) this.silences = 0;
    this.lastAnswered = number;
    if (!this.sent || number !== this.number) return;
    clearTimeout(this.timer);
    this.sent = false;
    if (this.wanted) this.#sendSoon();
  }

  close() {
    clearTimeout(this.timer);
  }

  #sendSoon() {
    clearTimeout(this.timer);
    if (this.wanted >= MOST_KEYS_UNSENT) this.#send();
    else this.timer = setTimeout(() => this.#send(), PAUSE_MS);
  }

  #send() {
    this.number = Math.max(Date.now(), this.number + 1);
    this.sent = true;
    this.wanted = 0;
    this.timer = setTimeout(() => {
      this.silences += 1;
      this.onSilence?.();
      this.#send();
    }, RESEND_MS);
    this.setStateValue("request", { ...this.makeRequest(), number: this.number });
  }
}
