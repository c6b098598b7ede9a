// A concordance's lines on screen: marking the exceptions, and giving one verdict to the rest.

import { button, el, percent } from "../dom.js";
import { undoButton } from "../status.js";
import { spaceBefore } from "../text.js";
import { colourOf } from "./guide.js";
import { typePicker } from "./type_picker.js";

/** @import { Child, Keys, NewEntry, OpenCard, Trigger } from "../types.js" */
/** @import { ConcordanceView } from "./concordance.js" */
/** @import { Line } from "./concordance_types.js" */

/** The keys that mark lines: the letters without another use. No more lines fit in the box. */
const LETTERS = [..."bcdefghijklmnopqruvwy"];
/** A line can be judged once it has been in view this long, so a double press judges nothing. */
const SEEN_AFTER_MS = 300;
const MAX_GROUP = 200;
const STATES = { original: "", added: "+", rejected: "rejected", unsettled: "unsettled" };

/** @param {Line} line */
export const idOfLine = (line) => String(line.key);

export function goToSearch() {
  const field = document.querySelector(".st-key-word input");
  if (field instanceof HTMLInputElement) field.select();
}

/** @implements {OpenCard} */
export class LineList {
  /** @type {Set<string>} */
  #seen = new Set();
  /** @type {Map<string, number>} The lines in view, each with the timer that makes it seen. */
  #inView = new Map();
  /** @type {Set<string>} The exceptions. */
  #marked = new Set();
  /** @type {Map<string, Trigger>} Lines that were given another type, and so are accepted. */
  #retyped = new Map();
  /** @type {Map<number, string>} The type that was chosen for all lines of a word. */
  #typeOfWord = new Map();
  #cursor = 0;
  #choosingType = false;
  #skippedCount = 0;
  #scrollTop = 0;
  #box = el("div.lines", {
    role: "listbox",
    "aria-label": "Uses",
    "aria-multiselectable": true,
    onscroll: () => {
      this.#scrollTop = this.#box.scrollTop;
    },
  });
  #actions = el("div.actions");
  #observer = new IntersectionObserver((changes) => this.#noteVisibility(changes), {
    threshold: 0.9,
  });

  /** @param {ConcordanceView} view */
  constructor(view) {
    this.view = view;
    this.session = view.session;
  }

  /** @param {Line} line */
  hasShown(line) {
    return this.#seen.has(idOfLine(line)) || this.#inView.has(idOfLine(line));
  }

  /** Goes to the top, where other lines are now. None of them counts as seen yet. */
  startAgain() {
    for (const timer of this.#inView.values()) clearTimeout(timer);
    this.#inView.clear();
    this.#seen.clear();
    this.#cursor = 0;
    this.#scrollTop = 0;
  }

  /**
   * What the line would be accepted as.
   * @type {(line: Line) => Trigger}
   */
  triggerOf(line) {
    const [best] = line.triggers;
    const type = this.#typeOfWord.get(line.word);
    if (!type || line.state === "original" || line.state === "added")
      return this.#retyped.get(idOfLine(line)) ?? best;
    const offered = line.triggers.find((trigger) => trigger.type === type);
    return this.#retyped.get(idOfLine(line)) ?? offered ?? { ...best, type };
  }

  fromServer() {
    const { lines, words } = this.view;
    const isWaiting = this.session.requester.waiting && !lines.length;
    const summary = words.get(lines[this.#cursor]?.word);
    return [isWaiting, summary, lines.map(({ key, state, triggers }) => [key, state, triggers])];
  }

  /** @returns {Keys} */
  keys() {
    if (this.view.opening) return { escape: () => this.view.openCard(null) };
    /** @type {Keys} */
    const keys = {
      a: () => this.#decide(true),
      x: () => this.#decide(false),
      s: () => this.#skip(),
      t: () => this.#chooseType(!this.#choosingType),
      escape: () => this.#chooseType(false),
      enter: () => this.#openCard(),
      " ": ({ shiftKey }) => this.#press(this.#cursor, shiftKey),
      "/": goToSearch,
      arrowdown: () => this.#moveTo(this.#cursor + 1),
      arrowup: () => this.#moveTo(this.#cursor - 1),
      pagedown: () => this.#turnPage(1),
      pageup: () => this.#turnPage(-1),
    };
    for (const [index, line] of this.view.lines.entries())
      if (this.#inView.has(idOfLine(line)))
        keys[LETTERS[index % LETTERS.length]] ??= ({ shiftKey }) => this.#press(index, shiftKey);
    return keys;
  }

  /** The lines that a verdict would be given on. */
  get #group() {
    const isDue = (/** @type {Line} */ x) => x.state === "open" && this.#seen.has(idOfLine(x));
    return this.view.lines.filter(isDue).slice(0, MAX_GROUP);
  }

  /** @type {(line: Line, acceptRest: boolean) => boolean} */
  #isAccepted(line, acceptRest) {
    return this.#retyped.has(idOfLine(line)) || acceptRest !== this.#marked.has(idOfLine(line));
  }

  /** @param {boolean} acceptRest */
  #decide(acceptRest) {
    const group = this.#group;
    if (!group.length) return;
    if (!group.every((line) => this.#requireType(line))) return;
    /** @type {NewEntry[]} */
    const lines = group.map((line) => {
      const trigger = this.triggerOf(line);
      const accepted = this.#isAccepted(line, acceptRest) ? trigger : null;
      return {
        decision: accepted ? "accept" : "not_event",
        sentence_id: line.key[0],
        shown: line.shown ?? trigger,
        accepted,
        evidence: line.evidence,
      };
    });
    const count = lines.filter(({ accepted }) => accepted).length;
    const summary = `accepted ${count}, not events: ${lines.length - count}`;
    this.session.record({ decision: "group", sentence_id: group[0].key[0], lines }, summary);
    if (this.session.batch.reorders) this.startAgain();
    this.view.moveOn();
  }

  /**
   * Asks for a type if the line has none, since even a rejection names the type that was meant.
   * @param {Line} line
   */
  #requireType(line) {
    if (this.triggerOf(line).type) return true;
    this.#cursor = this.view.lines.indexOf(line);
    this.session.error = "The corpus never labels this word. Choose the type to judge it for.";
    this.#chooseType(true);
    return false;
  }

  #skip() {
    const { queue } = this.session;
    const skips = this.view.lines.filter((line) => this.hasShown(line)).map(({ key }) => key);
    if (!skips.length) return;
    queue.remember({ card: queue.current, skips, summary: `${skips.length} skipped` });
    this.session.requester.request();
    this.session.draw();
  }

  #openCard() {
    const line = this.view.lines[this.#cursor];
    if (line && this.#requireType(line)) this.view.openCard(line);
  }

  /**
   * Marks or unmarks a line. With `retype`, gives it the next of its likely types instead.
   * @type {(index: number, retype: boolean) => void}
   */
  #press(index, retype) {
    const line = this.view.lines[index];
    if (!line) return;
    const id = idOfLine(line);
    this.#cursor = index;
    if (line.state === "open" && retype) {
      const { type } = this.triggerOf(line);
      const at = line.triggers.findIndex((trigger) => trigger.type === type);
      const next = line.triggers[(at + 1) % line.triggers.length];
      this.#marked.delete(id);
      this.#retyped.delete(id);
      if (next.type !== this.triggerOf(line).type) this.#retyped.set(id, next);
    } else if (line.state === "open" && !this.#marked.delete(id)) {
      this.#retyped.delete(id);
      this.#marked.add(id);
    }
    this.session.draw();
  }

  /** @param {number} index */
  #moveTo(index) {
    this.#cursor = index;
    this.session.draw();
    this.#box.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
    this.#scrollTop = this.#box.scrollTop;
  }

  /** @param {1 | -1} direction */
  #turnPage(direction) {
    const height = this.#box.firstElementChild?.getBoundingClientRect().height ?? 1;
    const count = direction * Math.max(1, Math.floor(this.#box.clientHeight / height) - 1);
    this.#scrollTop = this.#box.scrollTop + count * height;
    this.#moveTo(this.#cursor + count);
  }

  /** @param {boolean} isOn */
  #chooseType(isOn) {
    this.#choosingType = isOn && this.view.lines.length > 0;
    this.session.draw();
    if (isOn) this.session.focus(".panel input");
  }

  /** @param {IntersectionObserverEntry[]} changes */
  #noteVisibility(changes) {
    for (const { target, intersectionRatio } of changes) {
      const id = target.getAttribute("data-line") ?? "";
      if (!target.isConnected) continue;
      if (intersectionRatio < 0.9) {
        clearTimeout(this.#inView.get(id));
        this.#inView.delete(id);
      } else if (!this.#inView.has(id)) {
        this.#inView.set(
          id,
          setTimeout(() => this.#see(id), SEEN_AFTER_MS),
        );
      }
    }
  }

  /** @param {string} id */
  #see(id) {
    this.#seen.add(id);
    this.#box.querySelector(`[data-line="${id}"]`)?.classList.add("seen");
    this.#drawActions();
  }

  /** @param {HTMLElement} container */
  draw(container) {
    const { lines } = this.view;
    const skipped = this.session.queue.skipped.length;
    if (skipped !== this.#skippedCount) this.startAgain();
    this.#skippedCount = skipped;
    this.#cursor = Math.max(0, Math.min(this.#cursor, lines.length - 1));
    const rows = lines.map((line, index) => this.#row(line, index, lines[index - 1]));
    this.#box.replaceChildren(...(rows.length ? rows : [el("p.empty", {}, this.#whyEmpty())]));
    this.#drawActions();
    const current = lines[this.#cursor];
    const { guides } = this.session.batch.setup;
    const picker =
      this.#choosingType &&
      typePicker(guides, (type) => {
        this.#typeOfWord.set(current.word, type);
        this.session.error = null;
        this.#chooseType(false);
      });
    const parts = [this.#box, this.#actions, picker || (current && this.#comparison(current))];
    container.replaceChildren(el("article.concordance", {}, parts));
    this.#box.scrollTop = this.#scrollTop;
    this.#observer.disconnect();
    for (const row of rows) this.#observer.observe(row);
  }

  #whyEmpty() {
    const { batch, outbox, queue, requester } = this.session;
    if (requester.waiting || outbox.entries().length) return "Fetching the next lines…";
    if (batch.left && queue.skipped.length) return "You have skipped the lines that are left.";
    if (batch.left) return "The last lines are with other reviewers.";
    if (!batch.query) return "No suggestion is left here. Widen the filter, retrain, or export.";
    return "No use is left that fits the search and the filter.";
  }

  #drawActions() {
    const group = this.#group;
    /** @param {boolean} acceptRest */
    const label = (acceptRest) => {
      const yes = group.filter((line) => this.#isAccepted(line, acceptRest)).length;
      const no = group.length - yes;
      if (acceptRest) return [`Accept ${yes}`, no > 0 && el("span.faint", {}, `not events: ${no}`)];
      return [`Not events: ${no}`, yes > 0 && el("span.faint", {}, `accept ${yes}`)];
    };
    const ifAny = { disabled: group.length ? null : "" };
    const how = this.view.lines.some((line) => line.state === "open")
      ? "A line's letter or a click marks an exception. With Shift, it takes its next likely type."
      : "To change one of these, open its card.";
    const hint = this.view.opening ? "Fetching the card…" : `${how} ↑ ↓ move, and / searches.`;
    this.#actions.replaceChildren(
      button(".accept", "A", label(true), () => this.#decide(true), ifAny),
      button(".reject", "X", label(false), () => this.#decide(false), ifAny),
      button(".chip", "S", "Skip", () => this.#skip()),
      undoButton(this.session, ".chip"),
      button(".chip", "Enter", "Card", () => this.#openCard()),
      button(".chip", "T", "Word's type", () => this.#chooseType(!this.#choosingType)),
      el("span.faint.hint", {}, hint),
    );
  }

  /** @type {(line: Line, index: number, previous?: Line) => HTMLElement} */
  #row(line, index, previous) {
    const id = idOfLine(line);
    const chance = line.evidence?.accept_probability;
    const row = el(
      `div.line.${line.state}`,
      {
        role: "option",
        "aria-selected": this.#marked.has(id),
        "data-line": id,
        title: line.place,
        onmousedown: (event) => event.shiftKey && event.preventDefault(),
        onclick: ({ target, shiftKey }) => {
          const isOnTag = target instanceof Element && target.matches(".tag");
          this.#press(index, shiftKey || isOnTag);
        },
      },
      el("kbd", {}, LETTERS[index % LETTERS.length].toUpperCase()),
      this.#cells(line),
      el("span.chance.faint", {}, typeof chance === "number" && percent(chance)),
    );
    row.classList.toggle("seen", this.#seen.has(id));
    row.classList.toggle("cursor", index === this.#cursor);
    row.classList.toggle("retyped", this.#retyped.has(id));
    row.classList.toggle("next-word", previous !== undefined && previous.word !== line.word);
    return row;
  }

  /**
   * The text before the trigger, the trigger with the text after it, and the type.
   * @type {(line: Line) => Child}
   */
  #cells(line) {
    const { tokens, first_token, state } = line;
    const { start, end, type } = this.triggerOf(line);
    const spaced = tokens.map((token, index) => (spaceBefore(tokens, index) ? " " : "") + token);
    const [from, to] = [start - first_token, end - first_token];
    const colour = colourOf(this.session.batch.setup.guides, type);
    const isJudgedNo = state === "rejected" || state === "unsettled";
    const name = state === "open" ? type || "?" : STATES[state] + (isJudgedNo ? "" : type);
    return el(
      "span.context-line",
      { dir: "auto", ...colour },
      el("span.before", {}, el("span", {}, spaced.slice(0, from).join(""))),
      el(
        "span.after",
        {},
        el("b", {}, spaced.slice(from, to).join("").trimStart()),
        spaced.slice(to).join(""),
      ),
      el("span.line-type", {}, el("small.tag", { title: name }, name)),
    );
  }

  /**
   * How the corpus labels the word at the cursor, with the likest contexts first.
   * @param {Line} line
   */
  #comparison(line) {
    const summary = this.view.words.get(line.word);
    if (!summary) return null;
    const { text, uses, labelled, types, examples } = summary;
    const { format } = new Intl.NumberFormat("en");
    const { type } = this.triggerOf(line);
    const guideline = this.session.batch.setup.guides.find(({ name }) => name === type)?.guideline;
    const rows = examples
      .filter((example) => idOfLine(example) !== idOfLine(line))
      .sort((one, other) => likeness(other, line) - likeness(one, line))
      .map((x) => el(`div.line.${x.state}`, { title: x.place }, el("span"), this.#cells(x)));
    const counts = ` and its forms are labelled ${format(labelled)} of ${format(uses)} times`;
    return el(
      "section.comparison",
      {},
      el("p", {}, el("b", { dir: "auto" }, text), counts, types ? `: ${types}` : "."),
      el("div.examples", {}, rows),
      guideline && el("p.faint", { title: guideline, dir: "auto" }, `${type}: ${guideline}`),
    );
  }
}

/**
 * How alike two uses are: the tokens that they share at the same distance, the nearest counting most.
 * @type {(one: Line, other: Line) => number}
 */
function likeness(one, other) {
  /** @type {(line: Line, step: number) => string | undefined} */
  const tokenAt = (line, step) => line.tokens[line.key[1] - line.first_token + step]?.toLowerCase();
  return [-2, -1, 0, 1, 2]
    .filter((step) => tokenAt(one, step) === tokenAt(other, step))
    .reduce((sum, step) => sum + 3 - Math.abs(step), 0);
}
