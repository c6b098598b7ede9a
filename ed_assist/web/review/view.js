// Draws the desk's state. Nothing here changes it except through the desk's actions.

const CLINGS_LEFT = /^([,.;:!?%)\]”’]+|['’](s|re|ve|ll|d|m)|n['’]t)$/i;
const CLINGS_RIGHT = /^[(\[“‘]$/;
const WARNED_STEPS = 10;
const SENTENCES_DRAWN = 40;
const HEAT_ROWS = 5;
const HEAT_REACH = 40;
const REASON_KEYS = "4567890";

function spaceBefore(tokens, at) {
  const splitClitic = (first) => /^['’]$/.test(tokens[first]) && CLINGS_LEFT.test(`'${tokens[first + 1]}`);
  return at > 0 && !CLINGS_LEFT.test(tokens[at]) && !CLINGS_RIGHT.test(tokens[at - 1]) &&
    !splitClitic(at) && !splitClitic(at - 1);
}

function exampleView(parts) {
  const [before, text, after] = parts.map((part) => part.split(" ").filter(Boolean));
  const tokens = [...before, ...text, ...after], end = before.length + text.length;
  const spaced = tokens.map((token, at) => (spaceBefore(tokens, at) ? " " : "") + token);
  const lead = spaceBefore(tokens, before.length) ? " " : "";
  return el("p.example", { dir: "auto" }, spaced.slice(0, before.length).join("") + lead,
    el("b", {}, spaced.slice(before.length, end).join("").trimStart()), spaced.slice(end).join(""));
}

function passageView(desk, passage) {
  const { draft, card } = desk;
  const chosen = passage.sentence_id === draft.passage.sentence_id && !draft.idle ? draft.trigger : null;
  const labels = [...passage.labels, ...desk.queue.accepted(passage).map((x) => ({ ...x, added: true }))];
  const line = el(passage.sentence_id === card.sentence_id ? "p.own" : "p.context", { dir: "auto" });
  const upcoming = desk.queue.upcoming(passage.sentence_id);
  const isFlagged = (label) => desk.flags?.some((x) => x.sentence_id === passage.sentence_id && sameTrigger(x.shown, label));
  line.classList.toggle("read", desk.read?.has(passage.sentence_id) ?? false);
  let mark = null;
  passage.tokens.forEach((token, at) => {
    const inside = chosen && chosen.start <= at && at < chosen.end;
    const covering = labels.filter((label) => label.start <= at && at < label.end);
    const queued = !inside && !covering.length && upcoming.has(at);
    if (spaceBefore(passage.tokens, at)) (inside && mark ? mark : line).append(" ");
    if (inside && !mark) line.append((mark = el("mark", { "--hue": desk.hue(chosen.type) })));
    const word = el(covering.length ? "span.word.labelled" : queued ? "span.word.queued" : "span.word", {
      title: queued ? "This word has a card of its own" : null,
      "--hue": covering.length ? desk.hue(covering[0].type) : null,
      onclick: (event) => desk.clickWord(passage, at, event.shiftKey),
      onmousedown: (event) => event.shiftKey && event.preventDefault(),
    }, token.trim() ? token : "␣");
    const tags = covering.filter((label) => label.end === at + 1).map((label) =>
      el(isFlagged(label) ? "small.tag.flagged-label" : "small.tag", {
        "--hue": desk.hue(label.type),
        title: label.added ? "Accepted in review" : "Original label",
      }, label.added ? `+${label.type}` : label.type));
    (inside ? mark : line).append(word, ...tags);
  });
  return line;
}

function questionView(desk) {
  const { draft, card } = desk;
  if (draft.idle) return el("div.question", {}, el("span.ask", {}, "Does this sentence lack a trigger? Click it, or use ← →."));
  const { trigger, evidence } = card.offers[0] ?? {};
  const changed = !draft.adding && !sameTrigger(trigger, draft.trigger);
  return el("div.question", {},
    el("span.ask", {},
      draft.adding ? "Add " : "Is ",
      el("b.trigger-text", { dir: "auto" }, textOf(draft.passage, draft.trigger)),
      draft.adding ? " as " : " a trigger of ",
      el("b.type", { "--hue": desk.hue(draft.type) }, draft.type || "which type"), " ?"),
    changed && el("span.faint", {}, `suggested: ${textOf(ownPassage(card), trigger)}, ${trigger.type}`),
    !draft.adding && !changed && evidence && evidenceView(desk, evidence));
}

function evidenceView(desk, { confidence, votes, why }) {
  return el("div.evidence", {},
    el("span.confidence", {
      title: `MC-Dropout: the model scored this word ${desk.setup.samples} times, each time with other ` +
        `parts of itself switched off. This is the mean. It took the word for a trigger ${votes} times.`,
    }, el("span.meter", {}, el("i", { "--share": percent(confidence) })),
    el("b", {}, percent(confidence)), " confidence"),
    why && el("span.why", { dir: "auto" }, `Why: ${why}`));
}

function sidesView(desk) {
  const { card } = desk;
  const choices = acceptedBy(card);
  return el("div.sides", {}, card.sides.map(({ reviewer, decision, shown, accepted, reason, comment }) => {
    const key = accepted && choices.findIndex((each) => sameTrigger(each, accepted)) + 1;
    return el("div.side", {},
      el("b", { dir: "auto" }, reviewer),
      accepted ? button(".chip.offer", key <= 3 && `${key}`, `“${textOf(ownPassage(card), accepted)}” is ${accepted.type}`,
        () => desk.takeSide(accepted), { "--hue": desk.hue(accepted.type), "aria-pressed": sameTrigger(accepted, desk.draft.trigger) })
        : el("span", {}, SUMMARIES[decision] ?? `not ${shown.type}`),
      el("span.faint", { dir: "auto" }, [reason, comment].filter(Boolean).join(": ")));
  }), card.sides.length === 1 && card.sides[0].decision !== "unsure" && el("span.faint", {}, "Nobody else judged it."));
}

const undoButton = (desk) =>
  button("", "Z", "Undo", () => desk.undo(), { disabled: desk.queue.steps.length ? null : "" });

function toolsView(desk) {
  const { draft, card } = desk;
  const offered = (card.sides.length ? [] : typesOnOffer(card, draft)).map(([type, confidence], place) =>
    button(".chip.offer", `${place + 1}`,
      [type, confidence !== undefined && el("span.faint", {}, percent(confidence))],
      () => desk.setType(type), { "--hue": desk.hue(type), "aria-pressed": type === draft.type }));
  const panel = (key, name, label) =>
    button(".chip", key, label, () => desk.toggle(name), { "aria-pressed": desk.panel === name });
  return [
    el("div.tools", {}, offered, panel("T", "types", offered.length ? "Other type" : "Type")),
    desk.panel === "types" && typePickerView(desk),
    el("div.tools", {},
      !draft.adding && desk.reviewing && desk.keys().n && button(".chip", "N", "New trigger", () => desk.startAdding()),
      panel("W", "note", "Reason"),
      button(".chip", "M", "Comment", () => desk.writeComment()),
      card.token_scores.length > 0 && button(".chip", "H", "Heat map", () => desk.toggleHeat(), { "aria-pressed": desk.heat }),
      el("span.faint", {}, el("kbd", {}, "←"), el("kbd", {}, "→"), " move the span; Shift resizes")),
    (desk.panel === "note" || draft.reason || draft.comment) && noteView(desk),
  ];
}

function typePickerView(desk) {
  const list = el("div.choices", { role: "listbox" });
  let matches = [];
  let place = 0;
  const show = () => {
    const typed = input.value.trim().toLowerCase();
    const startsPart = (name) => name.toLowerCase().split(/[.:_ -]/).some((x) => x.startsWith(typed));
    const rank = (name) => 2 * (name.toLowerCase() === typed) + startsPart(name);
    matches = desk.setup.guides.map((guide) => guide.name)
      .filter((name) => name.toLowerCase().includes(typed))
      .sort((one, other) => rank(other) - rank(one));
    place = Math.max(0, Math.min(place, matches.length - 1));
    list.replaceChildren(...matches.map((name, at) =>
      button(".chip.offer", "", name, () => desk.setType(name),
        { "--hue": desk.hue(name), role: "option", "aria-selected": at === place })));
    if (!matches.length) list.append("No such type. Types are added on the Event types page.");
    list.children[place]?.scrollIntoView({ block: "nearest" });
  };
  const input = el("input", {
    "aria-label": "Find a type",
    placeholder: "Type a few letters, then Enter",
    oninput: () => { place = 0; show(); },
    onkeydown: (event) => {
      if (event.key === "Enter" && matches.length) desk.setType(matches[place]);
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) { event.preventDefault(); place += step; show(); }
    },
  });
  show();
  return el("div.panel", {}, input, list);
}

function noteView(desk) {
  const { draft } = desk;
  const all = desk.reasons();
  const input = el("input", {
    "aria-label": "Comment",
    placeholder: "Comment (Enter returns to the keys)",
    maxlength: desk.setup.maxComment,
    value: draft.comment,
    oninput: () => { draft.comment = input.value; },
    onkeydown: (event) => event.key === "Enter" && desk.escape(),
  });
  const groups = Object.entries(desk.setup.reasons).map(([group, reasons]) =>
    el("div.tools", {}, el("span.faint.group", {}, `${group}:`), reasons.map((reason) =>
      button(".chip", REASON_KEYS[all.indexOf(reason)], reason, () => desk.setReason(reason),
        { "aria-pressed": draft.reason === reason }))));
  return el("div.panel", {}, input, groups);
}

function guideView(desk) {
  const guide = desk.guides.get(desk.draft.type);
  if (!desk.draft.type) return el("aside", {}, el("p.faint", {}, "Press T to choose a type, and see its guideline."));
  return el("aside", { "--hue": desk.hue(desk.draft.type) },
    el("h3", {}, desk.draft.type),
    guide?.guideline ? el("p.guideline", { dir: "auto" }, guide.guideline)
      : el("p.faint", {}, "No guideline has been written on the Event types page."),
    el("h4", {}, "Labelled examples"),
    guide?.examples.length ? guide.examples.map(exampleView) : el("p.faint", {}, "The corpus has none."));
}

function heatView(desk) {
  const { card } = desk;
  const at = card.offers[0].trigger.start;
  const first = Math.max(0, at - HEAT_REACH);
  const tokens = ownPassage(card).tokens.slice(first, at + HEAT_REACH);
  const cells = card.token_scores.filter(([token]) => token >= first && token < first + tokens.length);
  const byStrength = [...cells].sort((one, other) => other[2] - one[2]).map(([, type]) => type);
  const types = [...new Set([card.offers[0].trigger.type, ...byStrength])].slice(0, HEAT_ROWS);
  const cell = (type, token) => {
    const share = cells.find((each) => each[0] === token && each[1] === type)?.[2];
    return el("td", { "--heat": share ?? 0 }, share && `${Math.round(100 * share)}`);
  };
  return el("section.heat", {},
    el("h4", {}, "What the model saw: its confidence (%) that a word starts a trigger"),
    el("div.scroll", {}, el("table", {},
      el("tr", {}, el("th.row"), tokens.map((token, place) =>
        el(first + place === at ? "th.flagged" : "th", { scope: "col" }, token))),
      types.map((type) => el("tr", { "--hue": desk.hue(type) },
        el("th.row", { scope: "row" }, type),
        tokens.map((_, place) => cell(type, first + place)))))));
}

// A book would take too long to draw at every key.
const nearby = (card) => card.passages.filter((each) => Math.abs(each.sentence_id - card.sentence_id) <= SENTENCES_DRAWN);

function cardView(desk) {
  const { card } = desk;
  return el("div.columns", {},
    el("article", { "data-card": keyOf(card), "data-adding": desk.draft.adding || null },
      el("div.place.faint", {},
        el("b", {}, card.split), el("span", {}, card.document), el("span", {}, `sentence ${card.position}`)),
      el("div.text", {}, nearby(card).map((passage) => passageView(desk, passage))),
      desk.heat && card.token_scores.length > 0 && heatView(desk),
      card.sides.length > 0 && sidesView(desk),
      questionView(desk), el("div.actions", {}, desk.actions()), toolsView(desk)),
    guideView(desk));
}

function emptyView(desk) {
  const text = desk.line.waiting || desk.outbox.entries().length ? "Fetching the next cards…" : desk.emptyText();
  return el("article.empty", {}, el("p", {}, text), el("div.actions", {}, undoButton(desk)));
}

function statusView(desk) {
  const unsent = desk.express.unsaved().length;
  const skipped = desk.queue.skipped.length;
  const stuck = unsent > 0 && (desk.line.silences > 0 || desk.trouble);
  const last = desk.queue.steps.at(-1);
  return [
    el("span.left", {}, desk.progress()),
    skipped > 0 && desk.left > 0 && button(".link", "", `bring back ${skipped} skipped`, () => desk.unskip()),
    el("span.last.faint", {}, last && `Last: ${last.summary}`),
    el("span.reviewer.faint", {}, `as ${desk.reviewer}`),
    el(stuck ? "span.saving.stuck" : "span.saving", { role: "status", "data-unsent": desk.outbox.entries().length },
      unsent === 0 ? "✓ All saved"
        : stuck ? `⚠ ${unsent} not saved yet: kept in this browser until the server answers`
          : `Saving ${unsent}…`),
  ];
}

// Of this reviewer's last acceptances, those that the file's format cannot hold.
function warningOf({ unfit, queue }) {
  const recent = queue.steps.slice(-WARNED_STEPS).map((step) => step.entry).filter((x) => x?.accepted);
  const own = unfit.filter(({ sentence_id, trigger }) => recent.some((entry) =>
    entry.sentence_id === sentence_id && sameTrigger(entry.accepted, trigger)));
  return own.length ? `${own.map((each) => each.message).join(" ")} Undo to change it, or export as oneie.` : "";
}

function adviceOf({ pace, setup }) {
  if (!pace) return "";
  const dry = pace.goal_reached === null && pace.recent_rate !== null && pace.recent_rate < setup.dryRate;
  const retrain = pace.not_yet_learned >= setup.retrainAfter &&
    `The model has not learned from ${pace.not_yet_learned} verdicts yet: retrain on the Train page.`;
  return [
    pace.expected !== null && pace.cards > 0 && `About ${Math.round(pace.expected)} of the next ${pace.cards} cards will be misses.`,
    pace.goal_reached ? "The goal is reached, so you can stop and export."
      : retrain || (dry && "Going on finds little; it may be time to export."),
  ].filter(Boolean).join(" ");
}
