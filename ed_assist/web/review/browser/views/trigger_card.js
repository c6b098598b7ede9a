// Draws a card with clickable text and a type's guideline, for triggers, labels and reading.

import { centre, el } from "../dom.js";
import { covers, placeLine, spaceBefore, textOf } from "../text.js";
import { guidePanel, usesAgainst } from "./guide.js";
import { judgedLabels, labelsIn, signOf, spanOf } from "./labels.js";

/** @import { Child, Label, Passage, Side, TriggerCard } from "../types.js" */
/** @import { TriggerEditor } from "./trigger_editor.js" */

/**
 * @typedef {object} TextOptions
 * @property {(passage: Passage, token: number, extend: boolean) => void} onWordClick
 * @property {(passage: Passage, token: number) => boolean} [hasCard]
 * @property {(label: Label) => void} [onTagClick]
 * @property {boolean} [isAside] Whether the card's own question is waiting.
 * @property {(passage: Passage) => boolean} [isRead]
 * @property {string} [ending] What stands under the card's last passage.
 */

// A whole book would take too long to draw at every key.
const SENTENCES_DRAWN = 40;

/** @param {TriggerCard} card */
export function drawnPassages(card) {
  return card.passages.filter(
    ({ sentence_id }) => Math.abs(sentence_id - card.sentence_id) <= SENTENCES_DRAWN,
  );
}

/**
 * @param {HTMLElement} container
 * @param {TriggerEditor} editor
 * @param {TextOptions} options
 * @param {Child} controls What the view puts under the text.
 */
export function drawTriggerCard(container, editor, options, controls) {
  const { card, draft, session } = editor;
  const drawn = drawnPassages(card);
  const judged = judgedLabels(session);
  const sentences = drawn.map((passage) =>
    sentence(editor, passage, labelsIn(passage, judged), options),
  );
  const ending = drawn.at(-1) === card.passages.at(-1) && options.ending;
  const text = el("div.text", {}, sentences, ending && el("p.ending.faint", {}, ending));
  const state = {
    "data-card": session.view.keyOf(card).join(":"),
    "data-adding": draft.adding || options.isAside || null,
  };
  const article = el(
    "article",
    state,
    placeLine(card, card.position),
    text,
    editor.sourcePanel(),
    controls,
  );
  container.replaceChildren(el("div.columns", {}, article, guidePanels(editor)));
  centre(text, "mark", ".current");
}

/** @param {TriggerEditor} editor */
function guidePanels({ draft, guideTypes, nearest, setup }) {
  const panels = guideTypes.map((type, index) => {
    const isLast = index === guideTypes.length - 1;
    const below = isLast && nearest && usesAgainst(setup.guides, guideTypes, nearest);
    return guidePanel(setup.guides, type, { nearest, tokens: draft.passage.tokens, below });
  });
  return el("div.guides", {}, panels);
}

/**
 * The question that the draft puts. It names the answers that the keys give.
 * @param {TriggerEditor} editor
 * @param {boolean} hasOtherLabel Then the word is an event, and only this type is in question.
 */
export function draftQuestion(editor, hasOtherLabel = false) {
  const { adding, passage, trigger, type } = editor.draft;
  const words = el("b.trigger-text", { dir: "auto" }, textOf(passage.tokens, trigger));
  const name = el("b.type", editor.colour(type), type || "which type");
  /** @param {Child[]} parts */
  const ask = (...parts) => el("span.ask", {}, parts);
  if (adding) return ask("Add ", words, " as ", name, " ?");
  if (hasOtherLabel) return ask("Besides its label, is ", words, " a trigger of ", name, " ?");
  return ask("Is ", words, " a trigger of ", name, ", of another type, or not an event?");
}

/**
 * The verdicts on an unsettled item, each with its reason and comment.
 * @type {(sides: Side[], answerOf: (side: Side) => Child) => HTMLElement}
 */
export function sidesPanel(sides, answerOf) {
  const rows = sides.map((side) =>
    el(
      "div.side",
      {},
      el("b", { dir: "auto" }, side.reviewer),
      el("span", {}, answerOf(side)),
      el("span.faint", { dir: "auto" }, [side.reason, side.comment].filter(Boolean).join(": ")),
    ),
  );
  const unopposed = sides.length === 1 && sides[0].decision !== "unsure";
  return el("div.sides", {}, rows, unopposed && el("span.faint", {}, "Nobody else judged it."));
}

/** @type {(editor: TriggerEditor, passage: Passage, labels: Label[], options: TextOptions) => HTMLElement} */
function sentence(editor, passage, labels, { onWordClick, onTagClick, hasCard, isRead }) {
  const { card, draft } = editor;
  const hasSelection = passage.sentence_id === draft.passage.sentence_id && !draft.blank;
  const mark = el(draft.removed ? "mark.removed" : "mark", editor.colour(draft.type));
  const paragraph = el(passage.sentence_id === card.sentence_id ? "p.current" : "p.context", {
    dir: "auto",
  });
  if (isRead?.(passage)) paragraph.classList.add("read");

  /** @param {Label} label */
  const tag = (label) => {
    const { type } = spanOf(label);
    const [sign, title] = signOf(label);
    const look = { ...editor.colour(type), title, onclick: () => onTagClick?.(label) };
    const node = el("small.tag", look, sign + type);
    node.classList.toggle("removed", !label.trigger);
    node.classList.toggle("unsettled", label.sides.length > 0);
    return node;
  };

  for (const [index, token] of passage.tokens.entries()) {
    const selected = hasSelection && covers(draft.trigger, index);
    const covering = labels.flatMap(({ trigger }) =>
      trigger && covers(trigger, index) ? trigger : [],
    );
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
    const tags = labels.filter((label) => spanOf(label).end === index + 1).map(tag);
    (selected ? mark : paragraph).append(word, ...tags);
  }
  return paragraph;
}
