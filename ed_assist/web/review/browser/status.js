// What a session shows around every kind of card: progress, saving, warnings and advice.

import { button, el } from "./dom.js";
import { sameTrigger } from "./text.js";
import { idOf, subjectOf } from "./views/labels.js";

/** @import { ReviewSession } from "./session.js" */
/** @import { Answer, Entry } from "./types.js" */
/** @typedef {ReviewSession<any, Answer>} Session A session with any kind of card. */

const WARNED_STEPS = 10;
export const ROUND_DONE =
  "You have judged all your cards. Review goes on when the lead has closed the round.";
const MORE_COMING = "More cards are coming. They appear here as soon as the scan has ended.";
/** @type {Record<string, string>} */
const PARTIAL_SCAN = {
  early: "These are early cards, from a part of the corpus. The scan goes on, and will add more.",
  stopped: "The scan stopped after a part of the corpus. For all the cards, scan again on Train.",
};

/** @param {Session} session */
export function statusLine(session) {
  const { batch, queue, view } = session;
  const skipped = batch.left ? queue.skipped.length : 0;
  const lastStep = queue.steps.at(-1);
  return [
    el("span.left", {}, view.progress?.() ?? cardCount(session)),
    skipped ? button(".link", "", `bring back ${skipped} skipped`, () => session.unskip()) : "",
    el("span.last.faint", {}, lastStep && `Last: ${lastStep.summary}`),
    el("span.reviewer.faint", {}, `as ${batch.reviewer}`),
    saveIndicator(session),
  ];
}

/** @param {Answer} batch */
const partialScanText = ({ scan }) => PARTIAL_SCAN[scan ?? ""];

/** @param {Session} session */
function cardCount({ batch, outbox }) {
  if (batch.left === undefined) return null;
  const uncounted = outbox.standing().filter((entry) => entry.onCard).length;
  const left = Math.max(0, batch.left - uncounted);
  const { format } = new Intl.NumberFormat("en");
  const noun = `${partialScanText(batch) ? "early " : ""}${left === 1 ? "card" : "cards"}`;
  if (batch.done === undefined) return [el("b", {}, format(left)), ` ${noun} left`];
  const done = batch.done + uncounted;
  return [el("b", {}, `${format(done)} of ${format(done + left)}`), " done"];
}

/** @param {Session} session */
export function saveIndicator({ outbox, requester, sender, trouble }) {
  const unsaved = sender.unsaved().length;
  const attributes = { role: "status", "data-unsent": outbox.entries().length };
  if (unsaved && (requester.timedOut || trouble)) {
    const text = `⚠ ${unsaved} not saved yet: kept in this browser until the server answers`;
    return el("span.saving.stuck", attributes, text);
  }
  return el("span.saving", attributes, unsaved ? `Saving ${unsaved}…` : "✓ All saved");
}

/** @param {Session} session */
export function undoButton(session, classes = "") {
  const disabled = session.queue.steps.length ? null : "";
  return button(classes, "Z", "Undo", () => session.undo(), { disabled });
}

/**
 * What stands in place of a card when there is none to show.
 * @param {Session} session
 */
export function emptyCard(session) {
  const actions = el("div.actions", {}, undoButton(session));
  return el("article.empty", {}, el("p", {}, whyEmpty(session)), actions);
}

/** @param {Session} session */
function whyEmpty({ batch, outbox, queue, requester, view }) {
  if (batch.scan === "early" && !outbox.entries().length) return MORE_COMING;
  if (requester.waiting || outbox.entries().length) return "Fetching the next cards…";
  if (!batch.left) return partialScanText(batch) ?? view.emptyText;
  if (queue.skipped.length) return "You have skipped the cards that are left, or others hold them.";
  return (
    view.heldText ?? "The last cards are with other reviewers. They come back if left undecided."
  );
}

/**
 * Names the reviewer's recent verdicts that an export would leave out.
 * @param {Session} session
 */
export function exportWarning({ batch, queue }) {
  const recent = queue.steps.slice(-WARNED_STEPS);
  /** @param {(entry: Entry) => boolean} matches */
  const stepOf = (matches) => recent.findLast(({ entry }) => entry && matches(entry));
  const unfit = (batch.unfit ?? [])
    .filter(({ sentence_id, trigger }) =>
      stepOf(
        ({ decision, accepted, shown, ...entry }) =>
          decision === "accept" &&
          entry.sentence_id === sentence_id &&
          sameTrigger(trigger, accepted ?? shown),
      ),
    )
    .map(({ message }) => message);
  const unsettled = (batch.judged ?? []).flatMap((label) => {
    const step = label.sides.length ? stepOf((entry) => subjectOf(entry) === idOf(label)) : null;
    const own = label.sides.find(({ uid }) => uid === step?.entry?.uid);
    if (!own || own.decision === "unsure") return [];
    const others = label.sides.filter((side) => side !== own);
    const cause = others.some(({ decision }) => decision === "unsure")
      ? "someone has an open question on it"
      : "someone judged it otherwise";
    return `${step?.summary}, but ${cause}. That is not exported until it is settled.`;
  });
  if (unfit.length) unfit.push("Undo to change it, or export as oneie.");
  return [...unfit, ...unsettled].join(" ");
}

/**
 * What the next cards will bring, and whether to retrain or to stop.
 * @param {Session} session
 */
export function advice({ batch, queue }) {
  const { pace } = batch;
  if (partialScanText(batch)) return queue.current ? partialScanText(batch) : "";
  if (!pace) return "";
  const { cards, expected, goal_reached, not_yet_learned, recent_rate } = pace;
  const sentences = [];
  if (expected !== null && cards > 0) {
    sentences.push(`About ${Math.round(expected)} of the next ${cards} cards will be misses.`);
  }
  if (goal_reached) {
    sentences.push("The goal is reached, so you can stop and export.");
  } else if (pace.ask_to_retrain) {
    sentences.push(
      `The model has not learned from ${not_yet_learned} verdicts yet: retrain on the Train page.`,
    );
  } else if (goal_reached === null && recent_rate !== null && recent_rate < pace.dry_rate) {
    sentences.push("Going on finds little; it may be time to export.");
  }
  return sentences.join(" ");
}
