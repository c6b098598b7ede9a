// Draws a link's card, and its document's graph.

const PHRASES = {
  before: "is before", after: "is after", includes: "includes",
  "is included": "is included in", simultaneous: "is simultaneous with",
};
const MEANINGS = {
  before: "The first is over before the second starts", after: "The first starts after the second is over",
  includes: "The second happens within the time of the first",
  "is included": "The first happens within the time of the second", simultaneous: "They start and end together",
};
const EVENT_HUES = [205, 25];
// A book's graph would take too long to draw at every key.
const EVENTS_DRAWN = 150;
const ROW = 20;
const LABELS = 128;
const WIDTH = 272;

const eventAt = (sheet, place) => sheet.events.find(([own]) => placeKey(own) === placeKey(place))[1];
const wordsAt = (sheet, place) => textOf({ tokens: sheet.sentences[place[0]] }, { start: place[1], end: eventAt(sheet, place).end });
const told = (sheet, { first, second, relation }) => `“${wordsAt(sheet, first)}” ${relation} “${wordsAt(sheet, second)}”`;

function linkedSentenceView(sheet, position, ends) {
  const tokens = sheet.sentences[position];
  const line = el(ends.some(([own]) => own === position) ? "p.own" : "p.context", { dir: "auto" });
  const events = new Map(sheet.events.filter(([[own]]) => own === position).map(([[, start], event]) => [start, event]));
  for (let at = 0; at < tokens.length; at += 1) {
    if (spaceBefore(tokens, at)) line.append(" ");
    const side = ends.findIndex((place) => placeKey(place) === placeKey([position, at]));
    if (side < 0) line.append(el(events.has(at) ? "span.queued" : "span", {}, tokens[at]));
    else {
      line.append(el("mark", { "--hue": EVENT_HUES[side] }, wordsAt(sheet, ends[side])));
      // Two events can overlap, and the second must not be lost in the first.
      const second = side === 0 && ends[1][0] === position ? ends[1][1] : Infinity;
      at = Math.min(events.get(at).end, second) - 1;
    }
  }
  return line;
}

function linkQuestionView(desk, clash) {
  const { sheet, card, link } = desk;
  const { link: suggested, confidence } = card.shown;
  const event = (side) => el("b.type", { "--hue": EVENT_HUES[side], dir: "auto" }, wordsAt(sheet, [link.first, link.second][side]));
  const named = (place) => {
    const side = [link.first, link.second].findIndex((each) => placeKey(each) === placeKey(place));
    const title = sheet.sentences[place[0]].join(" ");
    return side < 0 ? el("span", { title }, `“${wordsAt(sheet, place)}”`, el("span.faint", {}, ` (sentence ${place[0]})`)) : event(side);
  };
  const chain = (links) => links.map((each, at) => [at > 0 && ", and ", named(each.first), ` ${each.relation} `, named(each.second)]);
  return el("div.question", {},
    el("span.ask", {}, event(0), ` ${PHRASES[link.relation]} `, event(1), " ?"),
    link.relation !== suggested.relation ? el("span.faint", {}, `suggested: ${suggested.relation}`)
      : el("div.evidence", {},
        el("b.kind", {}, card.chain.length ? "Implied" : "Predicted"),
        confidence !== null && el("span", { title: "From a model that has not learned from this document." },
          el("span.meter", {}, el("i", { "--share": percent(confidence) })), el("b", {}, percent(confidence)),
          card.chain.length ? " confidence of the model, which reads the text without the chain" : " confidence"),
        card.chain.length > 0 && el("span.why", { dir: "auto" }, "Since ", chain(card.chain), ".")),
    clash && el(desk.warned ? "div.clash.error" : "div.clash.warning", { role: "alert" },
      "This would contradict ", chain(clash), ". ",
      desk.warned && ["Nothing was saved. ", button(".chip", "Y", "Accept it anyway", () => desk.decide("accept", { anyway: true }))]));
}

function shape(tag, options, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(options)) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

// Events go down in the order of the text. An arrow runs to the later event, or to the included one.
function graphView(desk, clash) {
  const { sheet, card, link } = desk;
  const own = sheet.events.findIndex(([place]) => placeKey(place) === placeKey(link.first));
  const events = sheet.events.slice(Math.max(0, own - EVENTS_DRAWN), own + EVENTS_DRAWN);
  const rows = new Map(events.map(([place], at) => [placeKey(place), (at + 0.5) * ROW]));
  const arc = (each, look) => {
    const ends = [each.first, each.second].map((place) => rows.get(placeKey(place)));
    if (ends.includes(undefined)) return null;
    const [from, to] = ["after", "is included"].includes(each.relation) ? ends.reverse() : ends;
    const reach = LABELS + Math.min(1.25 * (WIDTH - LABELS), 12 + 7 * Math.sqrt(Math.abs(to - from)));
    const kind = { before: "order", after: "order", simultaneous: "same" }[each.relation] ?? "within";
    return shape(`g.${kind}${look}`, {}, shape("title", {}, told(sheet, each)),
      shape("path", { d: `M${LABELS} ${from} C${reach} ${from} ${reach} ${to} ${LABELS + 2} ${to}` }),
      kind !== "same" && shape("polygon", { points: `${LABELS},${to} ${LABELS + 8},${to - 4} ${LABELS + 8},${to + 4}` }));
  };
  const label = ([place], at) => {
    const side = [link.first, link.second].findIndex((each) => placeKey(each) === placeKey(place));
    const y = rows.get(placeKey(place));
    return shape("g", {}, at > 0 && events[at - 1][0][0] !== place[0] && shape("line", { x1: 0, x2: LABELS - 6, y1: y - ROW / 2, y2: y - ROW / 2 }),
      shape(side < 0 ? "text" : "text.end", { x: LABELS - 6, y, style: `--hue:${EVENT_HUES[side] ?? 0}` }, wordsAt(sheet, place)));
  };
  const stressed = new Set((clash ?? card.chain).map(pairKey));
  return el("aside.beside", {}, el("h4", {}, "The document's links"),
    el("div.graph", {}, shape("svg", { width: WIDTH, height: events.length * ROW, role: "img", "aria-label": "The graph of links" },
      events.map(label), desk.links().map((each) => arc(each, stressed.has(pairKey(each)) ? ".stressed" : "")), arc(link, ".asked"))),
    el("p.legend", {}, el("span.order", {}, "→ later"), el("span.within", {}, "→ within"), el("span.same", {}, "— same time")));
}

function linkCardView(desk) {
  const { sheet, card, link } = desk;
  const clash = desk.clash();
  const shown = [...sheet.sentences.keys()].slice(Math.max(0, link.first[0] - 1), link.second[0] + 2);
  return el("div.columns.links", {},
    el("article", { "data-card": keyOf(card) },
      el("div.place.faint", {}, el("b", {}, sheet.split), el("span", {}, sheet.document), el("span", {}, `sentence ${link.first[0]}`)),
      el("div.text", {}, shown.map((position) => linkedSentenceView(sheet, position, [link.first, link.second]))),
      card.sides.length > 0 && el("div.sides", {}, card.sides.map(([reviewer, answer]) =>
        el("div.side", {}, el("b", { dir: "auto" }, reviewer), answer === "vague" ? "no clear order" : answer ?? "unsure"))),
      linkQuestionView(desk, clash),
      el("div.actions", {},
        button(".accept", "A", "Accept", () => desk.decide("accept")),
        button(".reject", "X", "No clear order", () => desk.decide("reject")),
        button("", "U", "Unsure", () => desk.decide("unsure")),
        button("", "S", "Skip", () => desk.skip()), undoButton(desk)),
      el("div.tools", {}, desk.relations.map((relation, at) =>
        button(".chip", `${at + 1}`, relation, () => desk.choose(relation),
          { "aria-pressed": relation === link.relation, title: MEANINGS[relation] })))),
    graphView(desk, clash));
}
