// Tokens and spans, and how they read as running text.

import { el } from "./dom.js";

/** @import { Span, Trigger } from "./types.js" */

const NO_SPACE_BEFORE = /^([,.;:!?%)\]”’]+|['’](s|re|ve|ll|d|m)|n['’]t)$/i;
const NO_SPACE_AFTER = /^[([“‘]$/;

/** @type {(one: Span, other: Span) => boolean} */
export const overlap = (one, other) => one.start < other.end && other.start < one.end;

/** @type {(span: Span, token: number) => boolean} */
export const covers = (span, token) => span.start <= token && token < span.end;

/** @type {(one: Trigger, other?: Trigger | null) => boolean} */
export const sameTrigger = (one, other) =>
  one.start === other?.start && one.end === other.end && one.type === other.type;

/** @type {(tokens: string[], span: Span) => string} */
export const textOf = (tokens, { start, end }) => tokens.slice(start, end).join(" ");

/**
 * Whether running text has a space before the token at `index`.
 * @type {(tokens: string[], index: number) => boolean}
 */
export function spaceBefore(tokens, index) {
  /** @param {number} first Some tokenizers cut "'s" into two tokens. */
  const startsClitic = (first) =>
    /^['’]$/.test(tokens[first]) && NO_SPACE_BEFORE.test(`'${tokens[first + 1]}`);
  return (
    index > 0 &&
    !NO_SPACE_BEFORE.test(tokens[index]) &&
    !NO_SPACE_AFTER.test(tokens[index - 1]) &&
    !startsClitic(index) &&
    !startsClitic(index - 1)
  );
}

/** @param {number} position Counted from 0, whereas people count from 1. */
export const sentenceName = (position) => `sentence ${position + 1}`;

/**
 * The line at the top of a card that says where its sentence is.
 * @type {(source: { split: string, document: string }, position: number) => HTMLElement}
 */
export function placeLine(source, position) {
  const parts = [source.document, sentenceName(position)].map((part) => el("span", {}, part));
  return el("div.place.faint", {}, el("b", {}, source.split), parts);
}
