// Draws the parts of a link's card: the text, the question, and the document's graph.

import { el, meter, svg } from "../dom.js";
import { spaceBefore, textOf } from "../text.js";

/** @import { Child, Link, LinkCard, LinkedDocument, Place } from "../types.js" */

/** @type {Record<string, { phrase: string, meaning: string, arc: string, backwards?: boolean }>} */
export const RELATIONS = {
  before: {
    phrase: "is before",
    meaning: "The first is over before the second starts",
    arc: "order",
  },
  after: {
    phrase: "is after",
    meaning: "The first starts after the second is over",
    arc: "order",
    backwards: true,
  },
  includes: {
    phrase: "includes",
    meaning: "The second happens within the time of the first",
    arc: "within",
  },
  "is included": {
    phrase: "is included in",
    meaning: "The first happens within the time of the second",
    arc: "within",
    backwards: true,
  },
  simultaneous: {
    phrase: "is simultaneous with",
    meaning: "They start and end together",
    arc: "same",
  },
};
const EVENT_HUES = [205, 25];
// A book's graph would take too long to draw at every key.
const EVENTS_DRAWN = 150;
const ROW_HEIGHT = 20;
const LABEL_WIDTH = 128;
const GRAPH_WIDTH = 272;

/** @param {Link} link */
export const pairOf = ({ first, second }) => `${first} ${second}`;

/**
 * 0 if the link's first event is at this place, 1 if its second is, and otherwise -1.
 * @type {(link: Link, place: Place) => number}
 */
const sideOf = ({ first, second }, place) => [first, second].map(String).indexOf(String(place));

/**
 * The event at a place, as a trigger.
 * @param {LinkedDocument} source
 * @param {Place} place
 */
export function triggerAt(source, place) {
  const [[, { start, end, type }]] = source.events.filter(
    ([other]) => String(other) === String(place),
  );
  return { start, end, type };
}

/** @type {(source: LinkedDocument, place: Place) => string} */
const wordsAt = (source, place) => textOf(source.sentences[place[0]], triggerAt(source, place));

/** @type {(source: LinkedDocument, link: Link) => string} */
export const inWords = (source, { first, second, relation }) =>
  `“${wordsAt(source, first)}” ${relation} “${wordsAt(source, second)}”`;

/**
 * The link's sentences and their neighbours, with its two events marked.
 * @type {(source: LinkedDocument, link: Link) => HTMLElement}
 */
export function linkText(source, link) {
  const { first, second } = link;
  // An event that has been moved no longer starts at its place.
  const eventStarts = new Set(source.events.map(([[at], { start }]) => String([at, start])));
  const ends = [first, second].map((place) => ({ at: place[0], ...triggerAt(source, place) }));

  /** @param {number} position */
  const sentence = (position) => {
    const tokens = source.sentences[position];
    const isCurrent = position === first[0] || position === second[0];
    const paragraph = el(isCurrent ? "p.current" : "p.context", { dir: "auto" });
    for (let index = 0; index < tokens.length; index += 1) {
      const side = ends.findIndex(({ at, start }) => at === position && start === index);
      if (spaceBefore(tokens, index)) paragraph.append(" ");
      if (side < 0) {
        const isEvent = eventStarts.has(String([position, index]));
        paragraph.append(el(isEvent ? "span.queued" : "span", {}, tokens[index]));
        continue;
      }
      paragraph.append(el("mark", { "--hue": EVENT_HUES[side] }, textOf(tokens, ends[side])));
      // Two events can overlap, and the second must not be lost in the first.
      const other = ends[1 - side];
      const otherStart = other.at === position && other.start > index ? other.start : Infinity;
      index = Math.min(ends[side].end, otherStart) - 1;
    }
    return paragraph;
  };
  const positions = [...source.sentences.keys()].slice(Math.max(0, first[0] - 1), second[0] + 2);
  return el("div.text", {}, positions.map(sentence));
}

/**
 * An event's words: coloured if it is one of the asked link's two, and otherwise with its sentence.
 * @type {(source: LinkedDocument, asked: Link, place: Place) => HTMLElement}
 */
function eventName(source, asked, place) {
  const [side, words] = [sideOf(asked, place), wordsAt(source, place)];
  if (side >= 0) return el("b.type", { "--hue": EVENT_HUES[side], dir: "auto" }, words);
  const title = source.sentences[place[0]].join(" ");
  return el("span", { title }, `“${words}”`, el("span.faint", {}, ` (sentence ${place[0] + 1})`));
}

/**
 * Several links in words, joined by "and".
 * @type {(source: LinkedDocument, asked: Link, links: Link[]) => Child}
 */
export function chainText(source, asked, links) {
  return links.map(({ first, second, relation }, index) => [
    index > 0 && ", and ",
    eventName(source, asked, first),
    ` ${relation} `,
    eventName(source, asked, second),
  ]);
}

/**
 * The question, with the suggestion's evidence unless the reviewer has chosen another relation.
 * @type {(source: LinkedDocument, asked: Link, card: LinkCard) => Child}
 */
export function linkQuestion(source, asked, { shown: { link, confidence }, chain }) {
  const [first, second] = [asked.first, asked.second].map((place) =>
    eventName(source, asked, place),
  );
  const question = el("span.ask", {}, first, ` ${RELATIONS[asked.relation].phrase} `, second, " ?");
  if (asked.relation !== link.relation)
    return [question, el("span.faint", {}, `suggested: ${link.relation}`)];
  const implied = chain.length > 0;
  if (!implied && confidence === null) return question;
  const title = "From a model that has not learned from this document.";
  const caption = implied
    ? " confidence of the model, which reads the text without the chain"
    : " confidence";
  const evidence = el(
    "div.evidence",
    {},
    el("b.kind", {}, implied ? "Implied" : "Predicted"),
    confidence !== null && el("span", { title }, meter(confidence), caption),
    implied && el("span.why", { dir: "auto" }, "Since ", chainText(source, asked, chain), "."),
  );
  return [question, evidence];
}

/**
 * The document's graph. Events go down in the order of the text, and an arrow runs to the later
 * event, or to the included one.
 * @type {(source: LinkedDocument, asked: Link, links: Link[], stressed: Link[]) => HTMLElement}
 */
export function graphPanel(source, asked, links, stressed) {
  const allPlaces = source.events.map(([place]) => place);
  const middle = allPlaces.findIndex((place) => sideOf(asked, place) === 0);
  const places = allPlaces.slice(Math.max(0, middle - EVENTS_DRAWN), middle + EVENTS_DRAWN);
  const heights = new Map(places.map((place, row) => [String(place), (row + 0.5) * ROW_HEIGHT]));
  const stressedPairs = new Set(stressed.map(pairOf));

  /** @type {(link: Link, classes: string) => Child} */
  const arc = (link, classes) => {
    const { arc: kind, backwards } = RELATIONS[link.relation];
    const ends = [link.first, link.second].map((place) => heights.get(String(place)));
    const [from, to] = backwards ? ends.reverse() : ends;
    if (from === undefined || to === undefined) return null;
    const x = LABEL_WIDTH;
    const bulge = x + Math.min(1.25 * (GRAPH_WIDTH - x), 12 + 7 * Math.sqrt(Math.abs(to - from)));
    return svg(
      `g.${kind}${classes}`,
      {},
      svg("title", {}, inWords(source, link)),
      svg("path", { d: `M${x} ${from} C${bulge} ${from} ${bulge} ${to} ${x + 2} ${to}` }),
      kind !== "same" &&
        svg("polygon", { points: `${x},${to} ${x + 8},${to - 4} ${x + 8},${to + 4}` }),
    );
  };
  const labels = places.map((place, row) => {
    const side = sideOf(asked, place);
    const [x, top] = [LABEL_WIDTH - 6, row * ROW_HEIGHT];
    const startsSentence = row > 0 && places[row - 1][0] !== place[0];
    const attributes = { x, y: heights.get(String(place)), "--hue": EVENT_HUES[side] };
    return [
      startsSentence && svg("line", { x1: 0, x2: x, y1: top, y2: top }),
      svg(side < 0 ? "text" : "text.end", attributes, wordsAt(source, place)),
    ];
  });
  const arcs = links.map((link) => arc(link, stressedPairs.has(pairOf(link)) ? ".stressed" : ""));
  const size = { width: GRAPH_WIDTH, height: places.length * ROW_HEIGHT };
  const graph = svg(
    "svg",
    { ...size, role: "img", "aria-label": "The graph of links" },
    labels,
    arcs,
    arc(asked, ".asked"),
  );
  const legend = [
    el("span.order", {}, "→ later"),
    el("span.within", {}, "→ within"),
    el("span.same", {}, "— same time"),
  ];
  return el(
    "aside.graph-panel",
    {},
    el("h4", {}, "The document's links"),
    el("div.graph", {}, graph),
    el("p.legend", {}, legend),
  );
}

/** @param {HTMLElement} panel A `graphPanel` on the page, to be scrolled to the asked link. */
export function centreGraph(panel) {
  const [box, arc] = [panel.querySelector(".graph"), panel.querySelector(".asked")];
  if (!box || !(arc instanceof SVGGraphicsElement)) return;
  const { y, height } = arc.getBBox();
  box.scrollTop = y - (box.clientHeight - height) / 2;
}
