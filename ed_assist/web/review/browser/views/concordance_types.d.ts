// What the server sends for a concordance. `review/lines.py` explains the fields.

import type { Evidence, Key, Trigger, TriggerBatch } from "../types.js";

export interface Line {
  key: Key;
  word: number;
  place: string;
  first_token: number;
  tokens: string[];
  state: "open" | "original" | "added" | "rejected" | "unsettled";
  triggers: Trigger[];
  shown: Trigger | null;
  evidence: Evidence | null;
}

export interface WordSummary {
  text: string;
  uses: number;
  labelled: number;
  types: string;
  examples: Line[];
}

export interface ConcordanceBatch extends TriggerBatch {
  query: string;
  lines: Line[];
  words: Record<string, WordSummary>;
  /** Whether verdicts change the order of the lines. */
  reorders: boolean;
  /** The line whose card was asked for. That card comes first, and any others are rechecks. */
  opened: Key | null;
}
