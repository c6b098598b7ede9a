// Draws what the model says of a suggested trigger or correction.

import { el, meter } from "../dom.js";

/** @import { Evidence, Passage } from "../types.js" */
/** @import { TriggerEditor } from "./trigger_editor.js" */

const HEAT_MAP_TYPES = 5;
const HEAT_MAP_TOKENS_EACH_SIDE = 40;

/** @type {(evidence: Evidence, editor: TriggerEditor) => HTMLElement} */
export function evidenceLine({ confidence, votes, why }, { setup: { samples }, wordAddress }) {
  const title =
    typeof votes === "number"
      ? `MC-Dropout: the model scored this word ${samples} times, each time with other parts of ` +
        `itself switched off. This is the mean. It took the word for a trigger ${votes} times.`
      : "How sure the model is of this proposal.";
  const link = { href: wordAddress, title: "Open this word's uses", "aria-keyshortcuts": "O" };
  const reason = wordAddress ? el("a", link, why) : why;
  return el(
    "div.evidence",
    {},
    el("span.confidence", { title }, meter(confidence), " confidence"),
    why && el("span.why", { dir: "auto" }, "Why: ", reason),
  );
}

/**
 * A table of the model's confidence for the words around the suggestion, and their likeliest types.
 * @type {(editor: TriggerEditor, passage: Passage) => HTMLElement}
 */
export function heatMap(editor, passage) {
  const { offers, token_scores } = editor.card;
  const { start, type: suggestedType } = offers[0].trigger;
  const columns = [...passage.tokens.keys()].slice(
    Math.max(0, start - HEAT_MAP_TOKENS_EACH_SIDE),
    start + HEAT_MAP_TOKENS_EACH_SIDE,
  );
  const scores = token_scores
    .filter(([token]) => columns.includes(token))
    .sort((one, other) => other[2] - one[2]);
  const types = [...new Set([suggestedType, ...scores.map(([, type]) => type)])];

  /** @param {string} type */
  const row = (type) => {
    const cells = columns.map((token) => {
      const confidence = scores.find((score) => score[0] === token && score[1] === type)?.[2];
      return el("td", { "--heat": confidence ?? 0 }, confidence && Math.round(100 * confidence));
    });
    return el("tr", editor.colour(type), el("th.row", { scope: "row" }, type), cells);
  };
  const words = columns.map((token) =>
    el(token === start ? "th.asked" : "th", { scope: "col" }, passage.tokens[token]),
  );
  const rows = [el("tr", {}, el("th.row"), words), types.slice(0, HEAT_MAP_TYPES).map(row)];
  return el(
    "section.heat",
    {},
    el("h4", {}, "What the model saw: its confidence (%) that a word starts a trigger"),
    el("div.scroll", {}, el("table", {}, rows)),
  );
}
