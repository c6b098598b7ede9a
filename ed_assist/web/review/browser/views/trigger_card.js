// Draws a card with clickable text and a type's guideline, for the trigger and reading views.

import { centre, el } from "../dom.js";
import { UNSETTLED } from "../status.js";
import { covers, placeLine, spaceBefore, textOf } from "../text.js";

/** @import { Child, Passage, Trigger } from "../types.js" */
/** @import { TriggerEditor } from "./trigger_editor.js" */

/**
 * @typedef {object} TextOptions
 * @property {(passage: Passage, token: number, extend: boolean) => void} onWordClick
 * @property {(passage: Passage, token: number) => boolean} [hasCard]
 * @property {(passage: Passage, label: Trigger) => boolean} [isFlagged]
 * @property {(passage: Passage) => boolean} [isRead]
 * @property {string} [ending] What stands under the card's last passage.
 */

// A whole book would take too long to draw at every key.
const SENTENCES_DRAWN = 40;

/**
 * @param {HTMLElement} container
 * @param {TriggerEditor} editor
 * @param {TextOptions} options
 * @param {Child} controls What the view puts under the text.
 */
export function drawTriggerCard(container, editor, options, controls) {
  const { card, draft, session } = editor;
  const drawn = card.passages.filter(
    ({ sentence_id }) => Math.abs(sentence_id - card.sentence_id) <= SENTENCES_DRAWN,
  );
  const sentences = drawn.map((passage) => sentence(editor, passage, options));
  const ending = drawn.at(-1) === card.passages.at(-1) && options.ending;
  const text = el("div.text", {}, sentences, ending && el("p.ending.faint", {}, ending));
  const state = {
    "data-card": session.view.keyOf(card).join(":"),
    "data-adding": draft.adding || null,
  };
  const article = el("article", state, placeLine(card, card.position), text, controls);
  container.replaceChildren(el("div.columns", {}, article, guidePanel(editor)));
  centre(text, "mark", ".current");
}

/**
 * The question that the draft puts: "Is … a trigger of …?" or "Add … as …?".
 * @param {TriggerEditor} editor
 */
export function draftQuestion(editor) {
  const { adding, passage, trigger, type } = editor.draft;
  const words = el("b.trigger-text", { dir: "auto" }, textOf(passage.tokens, trigger));
  const name = el("b.type", editor.colour(type), type || "which type");
  const parts = adding ? ["Add ", words, " as ", name] : ["Is ", words, " a trigger of ", name];
  return el("span.ask", {}, parts, " ?");
}

/** @type {(editor: TriggerEditor, passage: Passage, options: TextOptions) => HTMLElement} */
function sentence(editor, passage, { onWordClick, hasCard, isFlagged, isRead }) {
  const { card, draft } = editor;
  const accepted = editor.acceptedIn(passage);
  const unsettled = editor.unsettledIn(passage);
  const labels = [...passage.labels, ...accepted, ...unsettled];
  const hasSelection = passage.sentence_id === draft.passage.sentence_id && !draft.blank;
  const mark = el("mark", editor.colour(draft.type));
  const paragraph = el(passage.sentence_id === card.sentence_id ? "p.current" : "p.context", {
    dir: "auto",
  });
  if (isRead?.(passage)) paragraph.classList.add("read");

  /** @param {Trigger} label */
  const tag = (label) => {
    let [sign, title] = ["", "Original label"];
    if (accepted.includes(label)) [sign, title] = ["+", "Accepted in review"];
    if (unsettled.includes(label)) [sign, title] = ["?", `Disputed. ${UNSETTLED}`];
    const name = isFlagged?.(passage, label) ? "small.tag.flagged-label" : "small.tag";
    return el(name, { ...editor.colour(label.type), title }, sign + label.type);
  };

  for (const [index, token] of passage.tokens.entries()) {
    const selected = hasSelection && covers(draft.trigger, index);
    const covering = labels.filter((label) => covers(label, index));
    const queued = !selected && !covering.length && hasCard?.(passage, index);
    const word = el(
      "span.word",
      {
        ...(covering.length ? editor.colour(covering[0].type) : {}),
        title: queued ? "This word has a card of its own" : null,
        onclick: (event) => onWordClick(passage, index, event.shiftKey),
        onmousedown: (event) => event.shiftKey && event.preventDefault(),
      },
      token.trim() ? token : "␣",
    );
    if (covering.length) word.classList.add("labelled");
    if (queued) word.classList.add("queued");

    const opensMark = selected && index === draft.trigger.start;
    if (spaceBefore(passage.tokens, index)) (selected && !opensMark ? mark : paragraph).append(" ");
    if (opensMark) paragraph.append(mark);
    const tags = covering.filter((label) => label.end === index + 1).map(tag);
    (selected ? mark : paragraph).append(word, ...tags);
  }
  return paragraph;
}

/** @param {TriggerEditor} editor */
function guidePanel(editor) {
  const { type } = editor.draft;
  /** @param {string} text */
  const faint = (text) => el("p.faint", {}, text);
  if (!type) return el("aside", {}, faint("Press T to choose a type, and see its guideline."));
  const { guideline = "", examples = [] } = editor.guideOf(type) ?? {};
  return el(
    "aside",
    editor.colour(type),
    el("h3", {}, type),
    guideline
      ? el("p.guideline", { dir: "auto" }, guideline)
      : faint("No guideline has been written on the Event types page."),
    el("h4", {}, "Labelled examples"),
    examples.length ? examples.map(example) : faint("The corpus has none."),
  );
}

/** @param {string[]} parts The text before a trigger, the trigger, and the text after it. */
function example(parts) {
  const [before, trigger, after] = parts.map((part) => part.split(" ").filter(Boolean));
  const tokens = [...before, ...trigger, ...after];
  const [start, end] = [before.length, before.length + trigger.length];
  const spaced = tokens.map((token, index) => (spaceBefore(tokens, index) ? " " : "") + token);
  return el(
    "p.example",
    { dir: "auto" },
    spaced.slice(0, start).join(""),
    spaceBefore(tokens, start) && " ",
    el("b", {}, spaced.slice(start, end).join("").trimStart()),
    spaced.slice(end).join(""),
  );
}
