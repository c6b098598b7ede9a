// Two ways to the server: verdicts are posted at once, and cards are requested through Streamlit.

/** @import { Outbox } from "./outbox.js" */
/** @import { SetState } from "./types.js" */

const RESEND_MS = 1500;
const POLL_MS = 2000;
// A request makes Streamlit redraw, which holds up the next card. So it waits for a pause in the
// keys, or until this many have gone by.
const PAUSE_MS = 250;
const MOST_KEYS_UNSENT = 15;
// While a busy server has asked for a rest, a request waits until only this many cards are left.
const SPARE_CARDS = 20;

/**
 * Posts verdicts without waiting for Streamlit. They stay in the outbox all the same until a
 * request is answered, because only that answer's cards take account of them.
 */
export class VerdictSender {
  /** @type {string | null} */
  ticket = null;
  /** @type {Set<string>} */
  #saved = new Set();
  #busy = false;
  #outbox;
  #onReply;

  /**
   * @param {Outbox} outbox
   * @param {(allSaved: boolean) => void} onReply
   */
  constructor(outbox, onReply) {
    this.#outbox = outbox;
    this.#onReply = onReply;
  }

  unsaved() {
    return this.#outbox.entries().filter(({ uid }) => !this.#saved.has(uid));
  }

  async send() {
    // Verdicts only: a mark that a sentence was read could overtake the one that takes it back.
    const outbox = this.unsaved().filter((entry) => entry.shown || entry.lines);
    if (this.#busy || !this.ticket || !outbox.length) return;
    this.#busy = true;
    const body = JSON.stringify({ ticket: this.ticket, outbox });
    /** @type {{ saved?: string[] }} */
    const { saved = [] } = await fetch("/verdicts", { method: "POST", body })
      .then((response) => response.json())
      .catch(() => ({}));
    this.#busy = false;
    for (const uid of saved) this.#saved.add(uid);
    const allSaved = saved.length === outbox.length;
    this.#onReply(allSaved);
    if (allSaved) this.send();
  }
}

/** Keeps one request on its way at a time, and sends it again when no answer comes. */
export class Requester {
  /** @type {SetState} Streamlit supplies this with every answer. */
  setState = () => {};
  /** Whether a request has timed out since the last new answer. */
  timedOut = false;
  #number = 0;
  #lastAnswered = 0;
  #inFlight = false;
  /** How many times a request was wanted since the last one was sent. */
  #wanted = 0;
  #rest = 0;
  #restUntil = 0;
  #mostKeysAtRest = MOST_KEYS_UNSENT;
  #timer = 0;
  #makeRequest;
  #onTimeout;

  /**
   * @param {() => object} makeRequest
   * @param {() => void} onTimeout
   */
  constructor(makeRequest, onTimeout = () => {}) {
    this.#makeRequest = makeRequest;
    this.#onTimeout = onTimeout;
  }

  get waiting() {
    return this.#inFlight || this.#wanted > 0;
  }

  request() {
    this.#wanted += 1;
    if (!this.#inFlight) this.#sendSoon();
  }

  /** Asks again in a while, for cards that the server does not have yet. */
  poll() {
    this.#restUntil = Date.now() + Math.max(POLL_MS, this.#rest);
    this.request();
  }

  /** Makes sure of a request, even if the server has asked for a rest. */
  hurry() {
    this.#restUntil = 0;
    this.#wanted ||= 1;
    if (!this.#inFlight) this.#sendSoon();
  }

  /** @param {number} number The number of the request that was answered. */
  answered(number, rest = 0, cards = 0) {
    this.#rest = rest;
    this.#mostKeysAtRest = Math.max(MOST_KEYS_UNSENT, cards - SPARE_CARDS);
    if (number > this.#lastAnswered) this.timedOut = false;
    this.#lastAnswered = number;
    if (!this.#inFlight || number !== this.#number) return;
    clearTimeout(this.#timer);
    this.#inFlight = false;
    if (this.#restUntil) this.#restUntil = Date.now() + rest;
    if (this.#wanted) this.#sendSoon();
  }

  close() {
    clearTimeout(this.#timer);
  }

  #sendSoon() {
    clearTimeout(this.#timer);
    const restLeft = this.#restUntil - Date.now();
    if (this.#wanted >= (restLeft > 0 ? this.#mostKeysAtRest : MOST_KEYS_UNSENT)) this.#send();
    else this.#timer = setTimeout(() => this.#send(), Math.max(PAUSE_MS, restLeft));
  }

  #send() {
    this.#number = Math.max(Date.now(), this.#number + 1);
    this.#inFlight = true;
    this.#wanted = 0;
    this.#restUntil = Date.now();
    this.#timer = setTimeout(() => {
      this.timedOut = true;
      this.#onTimeout();
      this.#send();
    }, RESEND_MS + this.#rest);
    this.setState("request", { ...this.#makeRequest(), number: this.#number });
  }
}
