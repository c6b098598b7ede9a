// Verdicts wait here, in browser storage, until the server says that it has stored them.

/** @import { Answer, Entry, NewEntry } from "./types.js" */

/** @type {(scope: string) => string} */
const prefixOf = (scope) => `ed-assist:outbox:${scope}:`;

/**
 * Moves what waits under the former scopes into the current outbox.
 * @param {Answer} answer
 */
export function takeOverOutboxes({ scope, formerScopes }) {
  for (const former of formerScopes.map(prefixOf))
    for (const [key, entry] of Object.entries(localStorage))
      if (key.startsWith(former)) {
        localStorage.setItem(key.replace(former, prefixOf(scope)), entry);
        localStorage.removeItem(key);
      }
}

export class Outbox {
  #prefix;
  #lastTime = 0;

  /** @param {string} scope Identifies the project and the reviewer. */
  constructor(scope) {
    this.#prefix = prefixOf(scope);
  }

  /**
   * All entries, oldest first. Each is a storage item, so two tabs never overwrite one another's.
   * @returns {Entry[]}
   */
  entries() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.#prefix))
      .map((key) => JSON.parse(localStorage.getItem(key) ?? "null"))
      .filter(Boolean)
      .sort((one, other) => one.time - other.time);
  }

  /** The entries that are neither an undo nor undone, with a group's lines in its place. */
  standing() {
    const entries = this.entries().flatMap((entry) => entry.lines ?? entry);
    const undone = new Set(entries.map((entry) => entry.undoes));
    return entries.filter((entry) => entry.decision !== "undo" && !undone.has(entry.uid));
  }

  /**
   * @param {NewEntry} fields
   * @returns {Entry}
   */
  add(fields) {
    // `crypto.randomUUID` is missing on a page that is served over plain HTTP.
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const uid = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    const latest = Math.max(this.#lastTime, this.entries().at(-1)?.time ?? 0);
    this.#lastTime = Math.max(Date.now(), latest + 1);
    const time = this.#lastTime;
    const lines = fields.lines?.map((line, at) => ({ ...line, uid: `${uid}.${at}`, time }));
    const entry = /** @type {Entry} */ ({ ...fields, uid, time, lines });
    localStorage.setItem(this.#prefix + uid, JSON.stringify(entry));
    return entry;
  }

  /**
   * Drops the entries that the server has saved or refused.
   * @param {Answer} answer
   */
  acknowledge({ saved, refused }) {
    for (const uid of [...saved, ...Object.keys(refused)])
      localStorage.removeItem(this.#prefix + uid);
  }
}

/**
 * The entry that undoes a verdict. If the "verdict" took a question back, that is asked again.
 * @type {(verdict: NewEntry & { uid: string }) => NewEntry}
 */
export function undoOf({ sentence_id, shown, on_label, uid, replaces, takenBack }) {
  const undo = { decision: "undo", sentence_id, shown, on_label, undoes: uid, restores: replaces };
  return takenBack ?? undo;
}
