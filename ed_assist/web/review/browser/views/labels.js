// The labels of a card's text: the corpus's own, and what review has made of them.

import { sameTrigger } from "../text.js";

/** @import { ReviewSession } from "../session.js" */
/** @import { Answer, Entry, Label, NewEntry, Passage, Side, Trigger } from "../types.js" */

/** @type {(sentenceId: number, isOriginal: boolean, shown: Trigger) => string} */
export const labelId = (sentenceId, isOriginal, { start, end, type }) =>
  [sentenceId, start, isOriginal && end, type].join(" ");

/** @param {Label} label */
export const idOf = (label) => labelId(label.sentence_id, label.is_original, label.shown);

/**
 * The id of the label that a verdict or an undo is about.
 * @param {NewEntry} entry
 */
export const subjectOf = ({ sentence_id, shown, on_label, on_link }) =>
  shown && !on_link ? labelId(sentence_id, Boolean(on_label), shown) : undefined;

/**
 * Where a label stands in the text. A removed one stays in view, so that it can be brought back.
 * @param {Label} label
 */
export const spanOf = (label) => label.trigger ?? label.shown;

/**
 * The labels that verdicts bear on, by id: the server's, and then what it has yet to count.
 * @param {ReviewSession<any, Answer>} session
 */
export function judgedLabels({ batch, outbox, queue }) {
  const labels = new Map((batch.judged ?? []).map((label) => [idOf(label), label]));
  // In a round the server tells of no verdicts, so the reviewer's recent steps stand in.
  const entries = batch.judged ? outbox.entries() : queue.steps.flatMap((step) => step.entry ?? []);
  for (const entry of entries) {
    const id = subjectOf(entry);
    if (!id) continue;
    const label = entry.undoes ? entry.restores : labelAfter(entry, labels.get(id), batch.reviewer);
    if (label) labels.set(id, label);
    else labels.delete(id);
  }
  return labels;
}

/**
 * What a verdict makes of a label, unless the server finds it disputed.
 * @type {(entry: Entry, label: Label | undefined, reviewer: string) => Label | undefined}
 */
function labelAfter(entry, label, reviewer) {
  const { sentence_id, shown, decision, accepted = null, uid, comment } = entry;
  if (!shown) return undefined;
  const about = { sentence_id, shown, is_original: Boolean(entry.on_label) };
  if (decision === "accept") return { ...about, trigger: accepted, sides: [] };
  const trigger = about.is_original ? shown : label?.trigger;
  if (decision !== "unsure" || !trigger) return undefined;
  const others = label?.sides.filter((side) => side.reviewer !== reviewer) ?? [];
  return { ...about, trigger, sides: [...others, { reviewer, uid, decision, shown, comment }] };
}

/**
 * A passage's labels, in the order of the text.
 * @type {(passage: Passage, judged: Map<string, Label>) => Label[]}
 */
export function labelsIn({ sentence_id, labels }, judged) {
  /** @type {Label[]} */
  const originals = labels
    .map((shown) => ({ sentence_id, is_original: true, shown, trigger: shown, sides: [] }))
    .map((label) => judged.get(idOf(label)) ?? label);
  const added = [...judged.values()].filter(
    (label) =>
      label.sentence_id === sentence_id &&
      !label.is_original &&
      !originals.some(({ trigger }) => sameTrigger(spanOf(label), trigger)),
  );
  return [...originals, ...added].sort((one, other) => spanOf(one).start - spanOf(other).start);
}

/**
 * The trigger that an acceptance chose, or null if it removed a label.
 * @type {(verdict: Partial<Side>) => Trigger | null}
 */
export function chosenBy({ accepted = null }) {
  if (!accepted || "relation" in accepted) return null;
  return "after" in accepted ? accepted.after : accepted;
}

/**
 * The sign before a label's type, and what it means.
 * @type {(label: Label) => [sign: string, meaning: string]}
 */
export function signOf({ is_original, shown, trigger, sides }) {
  if (sides.length) {
    const comments = sides.flatMap(({ reviewer, comment }) =>
      comment ? ` ${reviewer}: ${comment}` : [],
    );
    const isQuestion = sides.some(({ decision }) => decision === "unsure");
    return ["?", `${isQuestion ? "An open question" : "Disputed"}.${comments.join("")}`];
  }
  if (!is_original) return ["+", "Added in review"];
  if (!trigger) return ["", "Removed in review"];
  return sameTrigger(shown, trigger) ? ["", "Original label"] : ["✎", "Corrected in review"];
}
