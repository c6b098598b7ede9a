// The component's entry point, and the registry of views.

import { Outbox, takeOverOutboxes } from "./outbox.js";
import { Requester } from "./server.js";
import { ReviewSession } from "./session.js";
import { ConcordanceView } from "./views/concordance.js";
import { LinkView } from "./views/links.js";
import { ReadingView } from "./views/reading.js";
import { TriggerView } from "./views/triggers.js";

/** @import { Answer, SetState, View } from "./types.js" */

/**
 * The view for each name that the server may give as `view`.
 * @type {Record<string, new (session: ReviewSession<any, any>) => View<any>>}
 */
const VIEWS = {
  triggers: TriggerView,
  reading: ReadingView,
  links: LinkView,
  concordance: ConcordanceView,
};

/** Sends what was in the outbox when a page without cards opened. It shows nothing. */
class LeftoverSender {
  #outbox;
  #uids;
  requester = new Requester(() => ({ outbox: this.#unsent() }));

  /** @param {string} scope */
  constructor(scope) {
    this.#outbox = new Outbox(scope);
    this.#uids = new Set(this.#outbox.entries().map((entry) => entry.uid));
  }

  /** @param {Answer} answer */
  receive(answer) {
    this.#outbox.acknowledge(answer);
    if (!this.#unsent().length) this.close();
    else if (!this.requester.waiting) this.requester.request();
  }

  close() {
    this.requester.close();
  }

  #unsent() {
    return this.#outbox.entries().filter((entry) => this.#uids.has(entry.uid));
  }
}

/** @type {WeakMap<ParentNode, { scope: string, session: ReviewSession<unknown, Answer> | LeftoverSender }>} */
const mounted = new WeakMap();

/**
 * Streamlit calls this with every answer, and calls the returned function when the component goes.
 * @param {{ parentElement: ParentNode, data: string, setStateValue: SetState }} component
 */
export default function render({ parentElement, data, setStateValue }) {
  /** @type {Answer} */
  const answer = JSON.parse(data);
  let current = mounted.get(parentElement);
  if (current?.scope !== answer.scope) {
    current?.session.close();
    takeOverOutboxes(answer);
    const session =
      answer.mode === "leftovers"
        ? new LeftoverSender(answer.scope)
        : new ReviewSession(parentElement, answer, VIEWS[answer.view]);
    current = { scope: answer.scope, session };
    mounted.set(parentElement, current);
  }
  const { session } = current;
  session.requester.setState = setStateValue;
  session.receive(answer);
  return () => {
    session.close();
    mounted.delete(parentElement);
  };
}
